#include "paddle/ops/collective.h"

namespace paddle::ops {

const Primitive kCollective{
    .name = "collective",
    .attributes = &kAttributes<Collective>,
    .infer = [](TensorList inputs, Attributes attributes) -> Specs {
      return {{attributes.as<Collective>().shape, inputs[0].dtype(), inputs[0].place()}};
    },
    .gradient = [](const Backward& backward) -> Tensors {
      Collective collective = backward.attributes.as<Collective>();
      check<ErrorKind::kUnimplemented>(
          collective.kind == "all_reduce" && collective.reduction == "sum", "{} has no gradient",
          collective.op);
      collective.op += "'s gradient";
      return apply(kCollective, {backward.grad()}, collective);
    },
    .definition = [](TensorList inputs, Attributes attributes) -> Tensors {
      check<ErrorKind::kPreconditionNotMet>(transport != nullptr,
                                            "a collective needs a job of several processes");
      return {transport(inputs[0], attributes.as<Collective>())};
    },
    // A channel means something only in the job that opened it, so no file may name this.
    .traits = kOpaque | kEffect | kMadeByPasses,
};

}  // namespace paddle::ops
