// Prints an expression as CUDA C++. A kernel is specific to the dtypes, the number of axes and the
// way in which each operand is read, but not to any size.

#include "paddle/backends/cpu/tiles.h"
#include "paddle/backends/cuda/kernels.h"
#include "paddle/backends/lanes.h"
#include "paddle/ops/creation.h"

namespace paddle::cuda {
namespace {

using enum expr::Opcode;

// In terms of the operands a, b and c, and their type T.
const char* spelling(expr::Opcode opcode, DType lane) {
  const bool is_integer = kIntegral.contains(lane);
  switch (opcode) {
    case kInput:
    case kConstant:
    case kCopy:
    case kDetach: break;
    case kNeg: return "-a";
    case kAbs: return is_integer ? "a < 0 ? -a : a" : "fabs(a)";
    case kConj: return kComplexes.contains(lane) ? "conj(a)" : "a";
    case kBitNot: return "~a";
    case kFloor: return is_integer ? "a" : "floor(a)";
    case kCeil: return is_integer ? "a" : "ceil(a)";
    case kRound: return is_integer ? "a" : "rint(a)";
    case kTrunc: return is_integer ? "a" : "trunc(a)";
    case kRelu: return "a <= 0 ? 0 : a";
    case kSqrt: return "sqrt(a)";
    case kExp: return "exp(a)";
    case kExpm1: return "expm1(a)";
    case kLog: return "log(a)";
    case kLog1p: return "log1p(a)";
    case kLog2: return "log2(a)";
    case kLog10: return "log10(a)";
    case kSin: return "sin(a)";
    case kCos: return "cos(a)";
    case kTan: return "tan(a)";
    case kAsin: return "asin(a)";
    case kAcos: return "acos(a)";
    case kAtan: return "atan(a)";
    case kSinh: return "sinh(a)";
    case kCosh: return "cosh(a)";
    case kTanh: return "tanh(a)";
    case kAsinh: return "asinh(a)";
    case kAcosh: return "acosh(a)";
    case kAtanh: return "atanh(a)";
    case kErf: return "erf(a)";
    case kErfinv: return "erfinv(a)";
    case kSigmoid: return "sigmoid(a)";
    case kSoftplus: return "larger(a, T(0)) + log1p(exp(-fabs(a)))";
    case kNormalCdf: return "fma(erf(a * T(0.7071067811865476)), T(0.5), T(0.5))";
    case kNormalPdf: return "exp(a * a * T(-0.5)) * T(0.3989422804014327)";
    case kAdd: return "a + b";
    case kSub: return "a - b";
    case kMul: return "a * b";
    case kDiv: return "a / b";
    case kFloorDiv: return "divide_down(a, b, fault).quotient";
    case kMod: return "divide_down(a, b, fault).remainder";
    case kPow: return "power(a, b)";
    case kMax: return "larger(a, b)";
    case kMin: return "smaller(a, b)";
    case kAtan2: return "atan2(a, b)";
    case kHypot: return "hypot(a, b)";
    case kEqual: return "a == b";
    case kNotEqual: return "!(a == b)";
    case kLess: return "a < b";
    case kLessEqual: return "a <= b";
    case kGate: return "a > 0 ? b : 0";
    case kLeaky: return "a > 0 ? a : a * b";
    case kBitAnd: return "a & b";
    case kBitOr: return "a | b";
    case kBitXor: return "a ^ b";
    case kShiftLeft: return "shift_left(a, b)";
    case kShiftRight: return "shift_right(a, b)";
    case kSelect: return "a == T{} ? c : b";
    case kClamp:
    case kSaturate: return "(a < b ? b : a) > c ? c : a < b ? b : a";
    case kMulAdd: return kFloats.contains(lane) ? "fma(a, b, c)" : "a * b + c";
  }
  return "a";
}

// The struct `Math`, whose function takes the expression's inputs in the order of its code.
std::string print(const expr::Expression& expression, DType lane) {
  std::string parameters;
  std::string body;
  const auto code = expression.code();
  for (size_t i = 0; i < code.size(); ++i) {
    const auto& [opcode, operands, constant] = code[i];
    if (opcode == kInput) {
      parameters += format(", T v{}", i);
    } else if (opcode == kConstant) {
      body += format("const T v{} = convert<T>(__longlong_as_double({}ULL));\n", i,
                     std::bit_cast<uint64_t>(constant));
    } else {
      // The devices agree on which instructions a dtype has.
      check<ErrorKind::kNotFound>(opcode == kCopy || cpu::tile_loop(lane, opcode) != nullptr,
                                  "it is not defined for {}", lane);
      body += format("T v{}; {", i);
      for (int k = 0; k < expr::operand_count(opcode); ++k) {
        body += format(" const T {} = v{};", "abc"[k], operands[k]);
      }
      body += format(" v{} = convert<T>({}); }\n", i, spelling(opcode, lane));
    }
  }
  return format(
      "struct Math {\nusing T = {};\n"
      "static T apply(Fault* fault{}) {\n{}return v{};\n}\n};\n",
      type_name(lane), parameters, body, code.size() - 1);
}

// The operands of one kernel, broadcast against the first, with their axes ordered by its strides
// and merged where all of them allow it.
class Walk {
 public:
  Walk(Tensors operands, DType lane) : operands_(std::move(operands)), lane_(lane) {
    const Tensor& output = operands_[0];
    for (int back = 1; back <= output.rank(); ++back) {
      if (output.size(-back) == 1) continue;
      Axis axis{output.size(-back)};
      for (const Tensor& x : operands_) {
        axis.strides.push_back(back <= x.rank() && x.size(-back) != 1 ? x.stride(-back) : 0);
      }
      axes_.push_back(std::move(axis));
    }
    if (axes_.empty()) axes_.push_back({1, Ints(operands_.size(), 1)});
    std::ranges::sort(axes_, {}, [](const Axis& axis) { return std::abs(axis.strides[0]); });
    merge_axes();
    choose_width();
  }

  // Runs a copy whose source is dense along another axis than its target, if this is one.
  bool try_transpose() const {
    constexpr int64_t kWorthwhile = 16;
    if (axes_.size() < 2 || axes_.size() > 3 || operands_[0].dtype() != operands_[1].dtype())
      return false;
    const auto& [cols, across] = axes_[0];
    const auto& [rows, down] = axes_[1];
    if (across[0] != 1 || down[1] != 1 || across[1] == 0 || std::min(rows, cols) < kWorthwhile)
      return false;
    const Axis batch = axes_.size() > 2 ? axes_[2] : Axis{1, {0, 0}};
    Grid grid = flat_grid(batch.size * ceil_div(rows, kWarp) * ceil_div(cols, kWarp) * kBlock);
    grid.threads[0] = kWarp;
    grid.threads[1] = kBlock / kWarp;
    Function("elementwise", "transpose", {lane_})(grid, operands_[0], operands_[1], rows, cols,
                                                  down[0], across[1], batch.strides[0],
                                                  batch.strides[1]);
    return true;
  }

  void run(const ops::Elementwise& op, const Tensor& fault) const {
    // The words of the kernel's arguments: Extent, Fault* and each Operand.
    SmallVector<int64_t, 64> words = {ceil_div(axes_[0].size, width_)};
    for (const Axis& axis : axes_) {
      words.push_back(axis.size);
      if (&axis != axes_.begin()) words[0] *= axis.size;
    }
    SmallVector<size_t, 8> starts = {0, words.size()};
    words.push_back(fault ? reinterpret_cast<int64_t>(fault.bytes()) : 0);
    for (size_t i = 0; i < operands_.size(); ++i) {
      starts.push_back(words.size());
      words.append(address_or_value(operands_[i]));
      for (const Axis& axis : axes_) words.push_back(axis.strides[i]);
    }
    SmallVector<const void*, 8> addresses;
    for (size_t start : starts) addresses.push_back(&words[start]);
    compiled(op, words[0] > INT32_MAX).launch(flat_grid(words[0]), addresses.data());
  }

 private:
  struct Axis {
    int64_t size;
    Ints strides;  // by operand
  };

  void merge_axes() {
    for (size_t outer = axes_.size(); outer-- > 1;) {
      Axis& inner = axes_[outer - 1];
      const auto continues = [&](int64_t a, int64_t b) { return a * inner.size == b; };
      if (!std::ranges::equal(inner.strides, axes_[outer].strides, continues)) continue;
      inner.size *= axes_[outer].size;
      axes_.erase(outer);
    }
  }

  void choose_width() {
    for (const Tensor& x : operands_) {
      if (!x.place().is_host()) width_ = std::min(width_, 16 / item_size(x.dtype()));
    }
    if (access(0) != 'v') width_ = 1;
  }

  // See Operand in kernels/elementwise.cuh.
  char access(size_t operand) const {
    const Tensor& x = operands_[operand];
    if (x.place().is_host()) return 'h';
    if (width_ == 1) return 's';
    if (axes_[0].strides[operand] == 0) return 'r';
    const auto is_whole = [&](const Axis& axis) { return axis.strides[operand] % width_ == 0; };
    const bool packed = axes_[0].strides[operand] == 1 && x.geometry().offset % width_ == 0 &&
                        std::all_of(axes_.begin() + 1, axes_.end(), is_whole);
    return packed ? 'v' : 's';
  }

  DType stored_dtype(const Tensor& x) const { return x.place().is_host() ? lane_ : x.dtype(); }

  std::array<int64_t, 2> address_or_value(const Tensor& x) const {
    if (!x.place().is_host()) return {reinterpret_cast<int64_t>(x.bytes())};
    std::array<int64_t, 2> words{};
    visit_dtype(lane_, [&]<class T>() { *reinterpret_cast<T*>(words.data()) = x.item().to<T>(); });
    return words;
  }

  Function compiled(const ops::Elementwise& op, bool is_long) const {
    const auto identity = reinterpret_cast<uintptr_t>(&op);  // ops live as long as the process
    std::string key(reinterpret_cast<const char*>(&identity), sizeof(identity));
    for (int64_t part :
         {static_cast<int64_t>(lane_), std::ssize(axes_), width_, int64_t{is_long}}) {
      key += static_cast<char>(part);
    }
    for (size_t i = 0; i < operands_.size(); ++i) {
      key += {static_cast<char>(stored_dtype(operands_[i])), access(i)};
    }
    return {key, [&]() -> Function::Text {
              std::string name = format("map<Math, {}, {}, {}", is_long ? "uint64_t" : "uint32_t",
                                        axes_.size(), width_);
              for (size_t i = 0; i < operands_.size(); ++i) {
                name += format(", Operand<{}, {}, '{}'>", type_name(stored_dtype(operands_[i])),
                               axes_.size(), access(i));
              }
              return {format("{}{}{}", kernel_source("elementwise"),
                             kComplexes.contains(lane_) ? kernel_source("complex") : "",
                             print(op.expression(), lane_)),
                      name + ">"};
            }};
  }

  Tensors operands_;
  DType lane_;
  SmallVector<Axis, 4> axes_;  // innermost first
  int64_t width_ = 8;
};

// One number from the host travels with the launch.
Tensor readable(const Tensor& x) { return (x.numel() == 1 ? x : on_gpu(x)).physical(); }

void elementwise(const Call& call) {
  const auto& [op, compute, result] = call.attributes.as<ops::ElementwiseAttributes>();
  const Tensor& output = call.outputs[0];
  const auto leads = [&](const Tensor& x) {
    return x && x.shape() == output.shape() && x.is_channels_last();
  };
  if (output.storage().is_untouched() && std::ranges::any_of(call.inputs, leads)) {
    output.allocate_channels_last();
  }
  if (op == &ops::identity) return copy(call.inputs[0], output);
  const DType lane = lane_dtype(compute, call.inputs);  // a GPU has no narrow registers
  evaluate(*op, lane == DType::kInt8 ? DType::kInt32 : lane, call.inputs, output);
}

void count_up(const Tensor& values) {
  Function("elementwise", "iota", {values.dtype()})(flat_grid(values.numel()), values,
                                                    values.numel());
}

const KernelFile file([] {
  ops::kElementwise.implement(DeviceKind::kGpu, kAllDTypes, elementwise);
  ops::kIota.implement(DeviceKind::kGpu, kAllDTypes, [](const Call& c) { count_up(c.outputs[0]); });
});

}  // namespace

void evaluate(const ops::Elementwise& op, DType lane, TensorList operands, const Tensor& output) {
  if (output.is_empty()) return;
  Tensors tensors = {output.physical()};
  bool divides = false;
  for (const auto& [opcode, position, constant] : op.expression().code()) {
    if (opcode == kInput) tensors.push_back(readable(operands[position[0]]));
    divides |= opcode == kFloorDiv || opcode == kMod;
  }
  const Walk walk(std::move(tensors), lane);
  if (&op == &ops::identity && walk.try_transpose()) return;
  if (!divides || !kIntegral.contains(lane)) return walk.run(op, {});
  const FaultSlot slot;
  walk.run(op, slot.tensor());
  const Fault fault = slot.read();
  check(!fault.found, "integer division by zero, of {}", fault.value);
}

void copy(const Tensor& source, const Tensor& target) {
  evaluate(ops::identity, target.dtype(), {source}, target);
}

Tensor iota(int64_t count) {
  Tensor values = scratch({count}, DType::kInt64);
  count_up(values);
  return values;
}

}  // namespace paddle::cuda
