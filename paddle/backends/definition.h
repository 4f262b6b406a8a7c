#pragma once

#include "paddle/dispatch/modes.h"
#include "paddle/dispatch/primitive.h"

namespace paddle {

// For a kernel of one result that finds only as it runs that no method takes its case.
inline void run_definition(const Primitive& primitive, const Call& call) {
  const GradMode no_grad(false);
  copy_elements(primitive.definition(call.inputs, call.attributes)[0], call.outputs[0]);
}

}  // namespace paddle
