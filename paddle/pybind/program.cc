// Programs as plain Python data, for exporters and loaders.

#include "paddle/ir/program.h"

#include <pybind11/stl.h>

#include <sstream>

#include "paddle/ir/passes/passes.h"
#include "paddle/ops/elementwise.h"
#include "paddle/pybind/arguments.h"
#include "paddle/pybind/functions.h"

namespace paddle::python {
namespace {

using namespace py::literals;
using ir::Node;
using ir::Program;
using ir::Value;

constexpr size_t kMostInstructions = 4096;
constexpr int kMostOperands = 64;

py::list plain_list(const Shape& sizes) {
  return py::list(static_cast<py::iterable>(to_python(sizes)));
}

template <class Enum>
Enum enum_named(std::string_view name, int count, const char* what) {
  for (int code = 0; code < count; ++code) {
    if (name_of(static_cast<Enum>(code)) == name) return static_cast<Enum>(code);
  }
  fail("there is no {} '{}'", what, name);
}

// Puts each field into a dict.
struct FieldWriter {
  py::dict& items;
  py::str name;

  template <class T>
  void operator()(const T* value) const {
    items[name] = *value;
  }
  void operator()(const Dim* size) const { items[name] = to_python(*size); }
  void operator()(const Shape* sizes) const { items[name] = plain_list(*sizes); }
  void operator()(const Ints* values) const { items[name] = to_python(*values); }
  void operator()(const DType* dtype) const { items[name] = name_of(*dtype); }
  void operator()(const Place* place) const { items[name] = name_of(place->kind); }
  void operator()(const ErrorKind* kind) const {
    items[name] = *kind == ErrorKind::kOutOfRange ? "out_of_range" : "invalid_argument";
  }
  void operator()(const ir::ProgramRef* region) const {
    if (*region) items[name] = std::const_pointer_cast<Program>(*region);
  }
  void operator()(const Ranges* ranges) const {
    Shape parts[3];
    for (const auto& [start, count, step] : *ranges) {
      parts[0].push_back(start);
      parts[1].push_back(count);
      parts[2].push_back(step);
    }
    items["starts"] = plain_list(parts[0]);
    items["counts"] = plain_list(parts[1]);
    items["steps"] = plain_list(parts[2]);
  }
  void operator()(const ops::Elementwise* const* op) const {
    std::string opcodes;
    Ints operands;
    std::vector<double> constants;
    for (const expr::Instruction& instruction : (*op)->expression().code()) {
      (opcodes += opcodes.empty() ? "" : " ") += name_of(instruction.opcode);
      operands.append(instruction.operands);
      constants.push_back(instruction.constant);
    }
    items["name"] = (*op)->name();
    items["arity"] = (*op)->arity();
    items["opcodes"] = opcodes;
    items["operands"] = to_python(operands);
    items["constants"] = constants;
  }
};

// Takes each field out of a dict.
struct FieldReader {
  py::dict& items;
  std::string name;

  template <class T>
  T take(const std::string& key) const {
    check(items.contains(key), "the attribute '{}' is missing", key);
    return from_python<T>(items.attr("pop")(key));
  }
  std::string text(const std::string& key) const {
    check(items.contains(key), "the attribute '{}' is missing", key);
    return std::string(from_python<std::string_view>(items.attr("pop")(key)));
  }

  template <class T>
  void operator()(T* value) const {
    *value = take<T>(name);
  }
  void operator()(int* value) const {
    *value = static_cast<int>(std::clamp<int64_t>(take<int64_t>(name), -1, INT32_MAX));
  }
  void operator()(std::string* value) const { *value = text(name); }
  void operator()(DType* dtype) const {
    *dtype = enum_named<DType>(text(name), kDTypeCount, "dtype");
  }
  void operator()(ErrorKind* kind) const {
    *kind = text(name) == "out_of_range" ? ErrorKind::kOutOfRange : ErrorKind::kInvalidArgument;
  }
  void operator()(ir::ProgramRef* region) const {
    const py::object given = items.attr("pop")(name, py::none());
    check(given.is_none() || py::isinstance<Program>(given), "the attribute '{}' must be a program",
          name);
    *region = given.cast<std::shared_ptr<Program>>();
  }
  void operator()(Ranges* ranges) const {
    const auto starts = take<Shape>("starts");
    const auto counts = take<Shape>("counts");
    const auto steps = take<Ints>("steps");
    check(counts.size() == starts.size() && steps.size() == starts.size(),
          "its ranges are incomplete");
    for (size_t i = 0; i < starts.size(); ++i) ranges->push_back({starts[i], counts[i], steps[i]});
  }
  void operator()(const ops::Elementwise** op) const {
    const auto arity = take<int64_t>("arity");
    const auto operands = take<Ints>("operands");
    const auto constants = take<std::vector<double>>("constants");
    std::istringstream opcodes(text("opcodes"));
    check(0 <= arity && arity <= kMostOperands && !constants.empty() &&
              constants.size() <= kMostInstructions && operands.size() == 3 * constants.size(),
          "its code is incomplete or too long");
    expr::Expression expression([&] {
      std::vector<expr::Term> terms;
      for (size_t i = 0; i < constants.size(); ++i) {
        std::string word;
        opcodes >> word;
        expr::Instruction instruction{
            enum_named<expr::Opcode>(word, expr::kOpcodeCount, "instruction")};
        const bool is_input = instruction.opcode == expr::Opcode::kInput;
        if (instruction.opcode == expr::Opcode::kConstant) instruction.constant = constants[i];
        for (int k = 0; k < expr::operand_count(instruction.opcode) + is_input; ++k) {
          const int64_t operand = operands[3 * i + k];
          check(0 <= operand && operand < (is_input ? arity : std::ssize(terms)),
                "its code reads a value that doesn't exist");
          instruction.operands[k] = is_input ? static_cast<int>(operand) : terms[operand].index();
        }
        terms.emplace_back(instruction);
      }
      return terms.back();
    });
    *op = &ops::Elementwise::interned(text("name"), static_cast<int>(arity), std::move(expression));
  }
};

py::dict attributes_of(const Node& node) {
  py::dict items;
  for (const auto& [name, value] : node.attributes.fields()) {
    std::visit([&, &name = name](const auto* field) { FieldWriter{items, py::str(name)}(field); },
               value);
  }
  return items;
}

Value value_from(py::handle number) {
  const auto value = from_python<int64_t>(number);
  check(0 <= value && value <= INT32_MAX, "there is no value {}", value);
  return static_cast<Value>(value);
}

template <class List>
List values_from(const py::iterable& numbers) {
  List values;
  for (py::handle number : numbers)
    values.push_back(number.is_none() ? ir::kAbsent : value_from(number));
  return values;
}

py::list to_list(std::span<const Value> values) {
  py::list list;
  for (Value value : values) list.append(value == ir::kAbsent ? py::none() : py::cast(value));
  return list;
}

Node make_node(std::string_view op, const py::iterable& inputs, const py::iterable& outputs,
               const py::dict& attributes, std::string location) {
  const auto primitive = std::ranges::find(all_primitives(), op, &Primitive::name);
  check(primitive != all_primitives().end() && !(*primitive)->has(kMadeByPasses),
        "there is no primitive '{}'", op);
  Node node{*primitive, values_from<ir::Values>(inputs), values_from<ir::Values>(outputs),
            OwnedAttributes((*primitive)->attributes), std::move(location)};
  py::dict rest = attributes.attr("copy")();
  try {
    for (const auto& [name, value] : node.attributes.fields())
      std::visit(FieldReader{rest, std::string(name)}, value);
    check(rest.empty(), "it has no attributes {}", std::string(py::str(py::list(rest))));
  } catch (Error& error) {
    error.blame(op);
    throw;
  }
  return node;
}

std::shared_ptr<Program> make_program(const std::vector<std::pair<py::object, py::object>>& types,
                                      py::handle sizes, const py::iterable& inputs,
                                      const py::dict& constants, std::vector<Node> nodes,
                                      const py::iterable& outputs) {
  const TracerMode as_they_are(nullptr);
  Program program{.sizes = from_python<Shape>(sizes),
                  .inputs = values_from<std::vector<Value>>(inputs),
                  .outputs = values_from<std::vector<Value>>(outputs),
                  .nodes = std::move(nodes)};
  for (const auto& [shape, dtype] : types)
    program.add_value({from_python<Shape>(shape), from_python<DType>(dtype)});
  for (const auto& [value, tensor] : constants) {
    Tensor copy = ops::clone(from_python<Tensor>(tensor).alias());
    copy.impl().placeless = true;
    program.constants.emplace(value_from(value), std::move(copy));
  }
  verify(program);
  return std::make_shared<Program>(std::move(program));
}

py::list types_of(const Program& program) {
  py::list types;
  for (const TensorSpec& type : program.types)
    types.append(py::make_tuple(plain_list(type.shape), to_python(type.dtype)));
  return types;
}

py::dict constants_of(const Program& program) {
  const TracerMode running(nullptr);
  py::dict constants;
  for (const auto& [value, tensor] : program.constants)
    constants[py::int_(value)] = wrap(tensor.copy_as(tensor.dtype(), Place()));
  return constants;
}

std::shared_ptr<Program> simplified(const Program& program, const py::iterable& expand) {
  ir::Names names;
  for (py::handle name : expand) names.emplace(from_python<std::string_view>(name));
  return std::make_shared<Program>(ir::simplify(program, names));
}

}  // namespace

void add_program(py::module_& m) {
  py::class_<Node>(m, "Node")
      .def(py::init(&make_node), "op"_a, "inputs"_a, "outputs"_a, "attributes"_a, "location"_a = "")
      .def_property_readonly("op", [](const Node& node) { return node.primitive->name; })
      .def_property_readonly("inputs", [](const Node& node) { return to_list(node.inputs); })
      .def_property_readonly("outputs", [](const Node& node) { return to_list(node.outputs); })
      .def_property_readonly("attributes", attributes_of)
      .def_readonly("location", &Node::location);

  const auto text = [](const Program& program) { return format("{}", program); };
  py::class_<Program, std::shared_ptr<Program>>(m, "Program")
      .def(py::init(&make_program), "types"_a, "sizes"_a, "inputs"_a, "constants"_a, "nodes"_a,
           "outputs"_a)
      .def_property_readonly("types", types_of)
      .def_property_readonly("sizes",
                             [](const Program& program) { return plain_list(program.sizes); })
      .def_readonly("inputs", &Program::inputs)
      .def_property_readonly("constants", constants_of)
      .def_readonly("nodes", &Program::nodes)
      .def_readonly("outputs", &Program::outputs)
      .def("simplified", simplified, "expand"_a = py::tuple())
      .def("__deepcopy__", [](py::object self, py::handle) { return self; })
      .def("__str__", text)
      .def("__repr__", text);
}

}  // namespace paddle::python
