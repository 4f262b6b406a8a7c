#pragma once

#include <array>
#include <string_view>

#include "paddle/dispatch/attributes.h"

namespace paddle {

// Positions in an argument list. The last bit stands for all later positions too.
class Slots {
 public:
  constexpr Slots(std::initializer_list<size_t> positions = {}) {
    for (size_t position : positions) add(position);
  }
  static constexpr Slots from(size_t first) {
    Slots slots;
    slots.bits_ = ~uint64_t{0} << first;
    return slots;
  }

  constexpr void add(size_t position) { bits_ |= bit(position); }
  constexpr bool has(size_t position) const { return (bits_ & bit(position)) != 0; }
  constexpr bool any() const { return bits_ != 0; }

 private:
  static constexpr uint64_t bit(size_t position) {
    return uint64_t{1} << std::min<size_t>(position, 63);
  }

  uint64_t bits_ = 0;
};

// The values that a gradient rule reads.
struct Saves {
  Slots inputs;
  Slots outputs;
};

// What a gradient rule gets. Inputs and outputs that were not saved are undefined.
struct Backward {
  Attributes attributes;
  TensorList inputs;
  TensorList outputs;
  TensorList grads;                                // one per output, undefined where none arrived
  Slots wanted;                                    // the inputs that need a gradient
  std::span<const TensorSpec* const> input_specs;  // of wanted inputs
  std::span<const TensorSpec> output_specs;

  const Tensor& grad() const { return grads[0]; }
  const Shape& input_shape(size_t i = 0) const { return input_specs[i]->shape; }
};

// What a kernel gets. Outputs are new and contiguous, unless the primitive's traits say more.
struct Call {
  TensorList inputs;
  Attributes attributes;
  std::span<Tensor> outputs;
};

struct Kernel {
  void (*run)(const Call&) = nullptr;
  // Of the first input, or of the output, where a trait says so.
  DTypeSet dtypes;
  // Lets a fast path leave some cases to the definition.
  bool (*accepts)(TensorList, Attributes) = nullptr;
};

enum Trait : uint16_t {
  // Makes a tensor on the place that its attributes name, wherever its inputs are. Its result picks
  // the kernel.
  kCreates = 1,
  // Output i may be input i, if that is contiguous.
  kUpdatesInputs = 2,
  // The output may have any strides, and may be any of the inputs. It picks the kernel.
  kPointwise = 4,
  // The gradient rule calls fused kernels; higher derivatives come from the definition.
  kFirstOrderGradient = 8,
  // The values decide the shape, so the kernel allocates the output.
  kDataDependentShape = 16,
  // The definition serves as the kernel on every device, and the tape doesn't look inside it.
  kOpaque = 32,
  // It does more than give outputs, so no pass may merge, move or drop it.
  kEffect = 64,
  // Its gradient loops over sizes, and so waits until they are known.
  kGradientNeedsSizes = 128,
  // It exists only in optimised programs, so no file may name it. Its result picks the kernel.
  kMadeByPasses = 256,
  // Its gradient rule reads no input, but gets zeros with the history of each that has one.
  kGradientTakesStandIns = 512,
};

using Specs = SmallVector<TensorSpec, 1>;

// Everything about one operation, in one record.
struct Primitive {
  std::string_view name;
  // An x for each operand, or a ? if it may be undefined. A * repeats the last, any number of
  // times.
  std::string_view operands = "x";
  const AttributeType* attributes = nullptr;
  // Checks the arguments, and gives the shape and dtype of each output.
  Specs (*infer)(TensorList, Attributes);
  // For views, in place of a kernel: fills in the strides and offset of each output. It may
  // return false unless the input is contiguous.
  bool (*view)(const Geometry& input, Attributes, std::span<Geometry> outputs) = nullptr;
  // One result per input, written in ops. The engine sums it to the input's shape and casts it.
  Tensors (*gradient)(const Backward&) = nullptr;
  Saves saves{};
  // In place of `saves`, where that depends on the call.
  Saves (*saves_for)(Slots wanted, Attributes) = nullptr;
  // The same result from simpler ops: the fallback where no kernel fits, and the source of the
  // derivatives that `gradient` doesn't give. It may leave out outputs that only `gradient` reads.
  Tensors (*definition)(TensorList, Attributes) = nullptr;
  // Later outputs are statistics or positions, which have no gradient.
  size_t differentiable_outputs = SIZE_MAX;
  int traits = 0;
  // In place of `name`, where one primitive serves many ops.
  std::string_view (*label)(Attributes) = nullptr;
  // Backends fill this in when they load.
  mutable std::array<Kernel, kDeviceKindCount> kernels{};
  // Makes it known to `all_primitives`.
  struct Listing {
    explicit Listing(const Primitive* primitive);
    Listing(const Listing&) = delete;
    Listing& operator=(const Listing&) = delete;
    ~Listing() = default;
  } listing = Listing(this);

  std::string_view name_for(Attributes call) const { return label ? label(call) : name; }
  bool has(Trait trait) const { return (traits & trait) != 0; }
  void implement(DeviceKind device, DTypeSet dtypes, void (*run)(const Call&),
                 bool (*accepts)(TensorList, Attributes) = nullptr) const;
};

std::span<const Primitive* const> all_primitives();

}  // namespace paddle
