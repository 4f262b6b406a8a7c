#include "paddle/dispatch/primitive.h"

#include <vector>

namespace paddle {
namespace {

std::vector<const Primitive*>& listed() {
  static std::vector<const Primitive*> primitives;
  return primitives;
}

}  // namespace

Primitive::Listing::Listing(const Primitive* primitive) { listed().push_back(primitive); }

void Primitive::implement(DeviceKind device, DTypeSet dtypes, void (*run)(const Call&),
                          bool (*accepts)(TensorList, Attributes)) const {
  kernels[static_cast<int>(device)] = {run, dtypes, accepts};
}

std::span<const Primitive* const> all_primitives() { return listed(); }

}  // namespace paddle
