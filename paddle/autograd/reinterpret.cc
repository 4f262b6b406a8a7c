#include "paddle/autograd/reinterpret.h"

#include "paddle/autograd/history.h"
#include "paddle/dispatch/modes.h"
#include "paddle/dispatch/tape.h"

namespace paddle::autograd {
namespace {

void check_has_storage(const Tensor& x) {
  check<ErrorKind::kUncapturable>(x.has_data() && !modes().tracer,
                                  "a captured tensor has no raw memory to view");
}

}  // namespace

int64_t byte_offset(const Tensor& x) {
  check_has_storage(x);
  return x.geometry().offset * item_size(x.dtype());
}

Tensor reinterpret(const Tensor& x, DType dtype, const Shape& shape, const Ints& strides,
                   int64_t byte_offset) {
  check_has_storage(x);
  check((dtype == DType::kBool) == (x.dtype() == DType::kBool), "{} cannot be viewed as {}",
        x.dtype(), dtype);
  check(shape.size() == strides.size() &&
            std::ranges::all_of(shape, [](Dim size) { return size.value() >= 0; }),
        "needs a stride for each size, and no negative size, but got {} and {}", strides, shape);
  const int64_t item = item_size(dtype);
  check(byte_offset % item == 0 && reinterpret_cast<uintptr_t>(x.storage().data()) % item == 0,
        "the first element must lie at a multiple of {} bytes, but the offset is {}", item,
        byte_offset);
  Geometry geometry{shape, strides, byte_offset / item};
  const auto [low, high] = geometry.extent();
  const int64_t room = static_cast<int64_t>(x.storage().bytes()) / item;
  check(low >= 0 && high <= room, "the view needs elements [{}, {}) of a storage that has {}", low,
        high, room);

  Tensor view(x.impl().storage, dtype, std::move(geometry));
  if (dtype != x.dtype()) return view;
  tape::link_view(view, x);
  if (modes().grad && tape::requires_grad(x)) {
    check(static_cast<bool>(base_of(view)),
          "a view that needs a gradient cannot reach outside the tensor that it comes from");
    view.impl().history.rewrites = UINT64_MAX;  // stale, so that `edge_of` derives its history
    edge_of(view);
  }
  return view;
}

}  // namespace paddle::autograd
