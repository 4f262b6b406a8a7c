#include <sstream>

#include "paddle/ir/program.h"
#include "paddle/ops/elementwise.h"

namespace paddle::ir {
namespace {

// What to put between the items of a list.
class Comma {
 public:
  const char* operator()() { return std::exchange(text_, ", "); }

 private:
  const char* text_ = "";
};

class Printer {
 public:
  Printer(std::ostream& out, const Program& program, int depth)
      : out_(out), program_(program), depth_(depth) {}

  void print() {
    out_ << '(';
    declare(program_.inputs);
    out_ << ") {";
    for (const Node& node : program_.nodes) print(node);
    new_line(1) << "return ";
    Comma comma;
    for (Value output : program_.outputs) out_ << comma() << name(output);
    new_line(0) << '}';
  }

 private:
  std::ostream& new_line(int indent) {
    return out_ << '\n' << std::string(size_t{2} * (depth_ + indent), ' ');
  }

  std::string name(Value value) const {
    if (value == kAbsent) return "none";
    const auto constant = program_.constants.find(value);
    if (constant == program_.constants.end()) return format("%{}", value);
    const Tensor& tensor = constant->second;
    if (tensor.rank() == 0 && kReals.contains(tensor.dtype()))
      return format("{}", tensor.item().to<double>());
    return format("constant {}{}", tensor.dtype(), tensor.shape());
  }

  void declare(std::span<const Value> values) {
    Comma comma;
    for (Value value : values) {
      const TensorSpec& type = program_.types[value];
      out_ << comma() << name(value) << ": " << type.dtype << type.shape;
    }
  }

  void print(const Node& node) {
    new_line(1);
    declare(node.outputs);
    if (!node.outputs.empty()) out_ << " = ";
    if (node.is(ops::kElementwise)) {
      const ops::Elementwise& op = *node.attributes.as<ops::ElementwiseAttributes>().op;
      if (op.name() == "fused") return print(op, node);
      out_ << op.name();
    } else {
      out_ << node.primitive->name;
    }
    out_ << '(';
    Comma comma;
    for (Value input : node.inputs) out_ << comma() << name(input);
    for (const Field& field : node.is(ops::kElementwise) ? Fields() : node.attributes.fields()) {
      if (is_empty(field)) continue;
      out_ << comma() << field.name << '=';
      std::visit([&](auto* value) { print_field(*value, node); }, field.value);
    }
    out_ << ')';
  }

  // As a formula. A value that is used twice is named where it first appears.
  void print(const ops::Elementwise& op, const Node& node) {
    const auto code = op.expression().code();
    std::vector<int> uses(code.size());
    for (const auto& [opcode, operands, constant] : code) {
      for (int k = 0; k < expr::operand_count(opcode); ++k) ++uses[operands[k]];
    }
    std::vector<bool> named(code.size());
    const auto term = [&](const auto& self, size_t i) -> std::string {
      const auto& [opcode, operands, constant] = code[i];
      if (opcode == expr::Opcode::kInput) return name(node.inputs[operands[0]]);
      if (opcode == expr::Opcode::kConstant) return format("{}", constant);
      if (named[i]) return format("t{}", i);
      named[i] = uses[i] > 1;
      std::string text = format("{}{}(", named[i] ? format("t{}=", i) : "", name_of(opcode));
      Comma comma;
      for (int k = 0; k < expr::operand_count(opcode); ++k) {
        text += comma();
        text += self(self, operands[k]);
      }
      return text + ')';
    };
    out_ << term(term, code.size() - 1);
  }

  static bool is_empty(const Field& field) {
    return std::visit(
        []<class T>(T* value) {
          if constexpr (std::ranges::range<T>) return value->empty();
          if constexpr (std::is_same_v<T, ProgramRef>) return *value == nullptr;
          return std::is_same_v<T, ErrorKind>;
        },
        field.value);
  }

  template <class T>
  void print_field(const T& value, const Node& node) {
    if constexpr (std::is_same_v<T, ProgramRef>) {
      Printer(out_, *value, depth_ + 1).print();
    } else if constexpr (std::is_same_v<T, const ops::Elementwise*>) {
      if (value->name() == "fused") return print(*value, node);
      out_ << value->name();
    } else if constexpr (std::is_same_v<T, Ranges>) {
      Comma comma;
      out_ << '[';
      for (const auto& [start, count, step] : value) {
        out_ << comma() << start << ':' << start + count * step;
        if (step != 1) out_ << ':' << step;
      }
      out_ << ']';
    } else if constexpr (std::is_same_v<T, std::vector<double>>) {
      out_ << SmallVector<double, 8>(value.begin(), value.end());
    } else if constexpr (std::is_same_v<T, bool>) {
      out_ << (value ? "true" : "false");
    } else if constexpr (!std::is_same_v<T, ErrorKind>) {
      out_ << value;
    }
  }

  std::ostream& out_;
  const Program& program_;
  int depth_;
};

}  // namespace

std::ostream& operator<<(std::ostream& out, const Program& program) {
  Printer(out << "program", program, 0).print();
  return out;
}

}  // namespace paddle::ir
