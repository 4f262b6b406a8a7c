#include "paddle/ops/along_axis.h"

#include <cmath>

#include "paddle/backends/cpu/backend.h"
#include "paddle/backends/cpu/layout.h"
#include "paddle/backends/cpu/parallel.h"

namespace paddle::cpu {
namespace {

// Sees x as [outer, size, inner], and the index as [outer, count, inner].
class Walk {
 public:
  explicit Walk(const Call& call) : index_(row_major(call.inputs[1])) {
    const int axis = call.attributes.as<ops::AlongAxis>().axis;
    size_ = call.inputs[0].size(axis);
    count_ = index_.size(axis);
    for (int other = 0; other < index_.rank(); ++other) {
      if (other != axis) (other < axis ? outer_ : inner_) *= index_.shape()[other].value();
    }
  }

  // Calls `visit(a position in the index, the one in x that it names)`, in any order.
  template <class Visit>
  void read(const Visit& visit) const {
    parallel_for(outer_ * count_, 2 * inner_,
                 [&](int64_t begin, int64_t end) { each(begin, end, 0, inner_, visit); });
  }

  // The same, but one thread sees all that name one position, in order.
  template <class Visit>
  void write(const Visit& visit) const {
    if (outer_ >= inner_) {
      parallel_for(outer_, 2 * count_ * inner_, [&](int64_t begin, int64_t end) {
        each(begin * count_, end * count_, 0, inner_, visit);
      });
    } else {
      parallel_for(inner_, 2 * count_ * outer_, [&](int64_t begin, int64_t end) {
        each(0, outer_ * count_, begin, end, visit);
      });
    }
  }

 private:
  // Covers columns [left, right) of the index's lines [begin, end).
  template <class Visit>
  void each(int64_t begin, int64_t end, int64_t left, int64_t right, const Visit visit) const {
    const int64_t* index = index_.data<int64_t>();
    const int64_t size = size_, count = count_, inner = inner_;
    const auto position = [=](int64_t i) {
      return static_cast<uint64_t>(index[i]) < static_cast<uint64_t>(size)
                 ? index[i]
                 : wrapped(index[i], size);
    };
    for (int64_t slab = begin / count, line = begin; line < end; ++slab) {
      const int64_t last = std::min(end, (slab + 1) * count);
      if (inner == 1) {
        for (; line < last; ++line) visit(line, slab * size + position(line));
      }
      for (; line < last; ++line) {
        for (int64_t col = left; col < right; ++col)
          visit(line * inner + col, (slab * size + position(line * inner + col)) * inner + col);
      }
    }
  }

  [[gnu::noinline]] static int64_t wrapped(int64_t position, int64_t size) {
    check<ErrorKind::kOutOfRange>(-size <= position && position < 0,
                                  "an index must be in [{}, {}), but got {}", -size, size,
                                  position);
    return position + size;
  }

  Tensor index_;
  int64_t outer_ = 1, size_, count_, inner_ = 1;
};

void take_along(const Call& call) {
  const Tensor x = row_major(call.inputs[0]);
  visit_dtype(x.dtype(), [&]<class T>() {
    Walk(call).read([source = x.data<T>(), target = call.outputs[0].data<T>()](
                        int64_t pick, int64_t place) { target[pick] = source[place]; });
  });
}

template <class T>
void put_along(const Call& call) {
  const Tensor values = row_major(call.inputs[2]);
  copy(call.inputs[0], call.outputs[0]);
  const auto run = [&](auto combine) {
    Walk(call).write(
        [=, source = values.data<T>(), target = call.outputs[0].data<T>()](
            int64_t pick, int64_t place) { target[place] = combine(target[place], source[pick]); });
  };
  const std::string& combine = call.attributes.as<ops::AlongAxis>().combine;
  if (combine == "assign") return run([](T, T b) { return b; });
  if (combine == "add") return run(std::plus<T>());
  if (combine == "multiply") return run(std::multiplies<T>());
  // NaN wins from either side.
  if (combine == "maximum") return run([](T a, T b) { return std::isnan(b) ? b : std::max(a, b); });
  run([](T a, T b) { return std::isnan(b) ? b : std::min(a, b); });
}

const KernelFile file([] {
  using enum DType;
  ops::kTakeAlong.implement(DeviceKind::kCpu, kAllDTypes, take_along);
  ops::kPutAlong.implement(
      DeviceKind::kCpu, kWideFloats | DTypeSet{kInt32, kInt64}, [](const Call& call) {
        const DType dtype = call.outputs[0].dtype();
        if (kIntegers.contains(dtype))
          return (dtype == kInt32 ? put_along<int32_t> : put_along<int64_t>)(call);
        (dtype == kFloat32 ? put_along<float> : put_along<double>)(call);
      });
});

}  // namespace
}  // namespace paddle::cpu
