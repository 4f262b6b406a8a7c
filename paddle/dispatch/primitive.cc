#include "paddle/dispatch/primitive.h"

#include <vector>

namespace paddle {
namespace {

std::vector<const Primitive*> implemented;

}  // namespace

void Primitive::implement(DeviceKind device, DTypeSet dtypes, void (*run)(const Call&),
                          bool (*accepts)(TensorList, Attributes)) const {
  if (std::ranges::none_of(kernels, &Kernel::run)) implemented.push_back(this);
  kernels[static_cast<int>(device)] = {run, dtypes, accepts};
}

std::span<const Primitive* const> implemented_primitives() { return implemented; }

}  // namespace paddle
