#pragma once

#include <functional>
#include <string>

#include "paddle/backends/cuda/backend.h"
#include "paddle/backends/cuda/kernels/arguments.h"
#include "paddle/backends/layout.h"
#include "paddle/dispatch/primitive.h"

// How the files of this folder name, shape and start the kernels of kernels/.
namespace paddle::cuda {

inline int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
inline Tensor scratch(Shape shape, DType dtype) {
  return Tensor::empty(std::move(shape), dtype, kGpu);
}

// x itself, or a copy if it is on the host. An undefined tensor passes through.
Tensor on_gpu(const Tensor& x);

// The elements of a contiguous tensor from `offset` on, in another shape.
Tensor window(const Tensor& x, const Shape& shape, int64_t offset = 0);

// A thread for each of `count` items.
Grid flat_grid(int64_t count);
// A warp or a block for each row, of so many packs.
Grid row_grid(int64_t rows, int64_t packs);
// A thread for each column of packs, with the rows dealt out among the threads below it and among
// `blocks[1]` runs.
Grid column_grid(int64_t rows, int64_t packs);

// How many elements a kernel may move at once through lines of `length` elements of these tensors.
// The first sets the size of a pack.
int pack_width(int64_t length, TensorList tensors);

const char* type_name(DType dtype);

// A type or a constant, as C++ spells it.
struct TemplateArgument {
  TemplateArgument(DType dtype) : text(type_name(dtype)) {}
  TemplateArgument(int value) : text(std::to_string(value)) {}
  TemplateArgument(Fold fold) : text("Fold(" + std::to_string(static_cast<int>(fold)) + ")") {}
  TemplateArgument(Sums sums) : text("Sums(" + std::to_string(static_cast<int>(sums)) + ")") {}

  std::string text;
};

// The text of kernels/<file>.*
std::string_view kernel_source(std::string_view file);

// A compiled kernel.
class Function {
 public:
  Function(std::string_view file, std::string_view name,
           std::initializer_list<TemplateArgument> arguments = {});

  struct Text {
    std::string source, name;
  };
  // `write` is called only the first time that `key` is seen.
  Function(const std::string& key, const std::function<Text()>& write);

  // A tensor is passed as its address, or null; a number as int64_t or double; a struct as it is.
  template <class... Arguments>
  void operator()(const Grid& grid, const Arguments&... arguments) const {
    [&](const auto&... values) {
      const void* addresses[] = {&values...};
      launch(grid, addresses);
    }(passed(arguments)...);
  }
  void launch(const Grid& grid, const void* const* addresses) const;

 private:
  template <class T>
  static decltype(auto) passed(const T& value) {
    if constexpr (std::is_same_v<T, Tensor>) {
      return value ? value.bytes() : nullptr;
    } else if constexpr (std::is_arithmetic_v<T>) {
      return std::conditional_t<std::is_integral_v<T>, int64_t, double>(value);
    } else {
      return (value);
    }
  }

  void* handle_;
};

// Where kernels report a bad value.
class FaultSlot {
 public:
  FaultSlot();
  const Tensor& tensor() const { return slot_; }
  // Waits for the kernels.
  Fault read() const;

 private:
  Tensor slot_;
};

// Registers a kernel. It gets all inputs on the GPU, with the few that visit from the host moved,
// so the host can read none of them.
template <void (*kRun)(const Call&)>
void implement(const Primitive& primitive, DTypeSet dtypes) {
  primitive.implement(DeviceKind::kGpu, dtypes, [](const Call& call) {
    const auto visits = [](const Tensor& input) { return input && input.place().is_host(); };
    if (std::ranges::none_of(call.inputs, visits)) return kRun(call);
    Tensors inputs;
    for (const Tensor& input : call.inputs) inputs.push_back(on_gpu(input));
    kRun({inputs, call.attributes, call.outputs});
  });
}

// A file of kernels adds itself with `const KernelFile file(function);`, and `install` calls that.
struct KernelFile {
  explicit KernelFile(void (*register_kernels)());
};

}  // namespace paddle::cuda
