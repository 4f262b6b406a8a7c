#include "paddle/ir/control.h"
#include "paddle/ir/passes/int8.h"
#include "paddle/ir/passes/passes.h"

namespace paddle::ir {
namespace {

// The passes that follow `simplify`.
Program speed_up(const Program& simplified, bool may_be_steady) {
  const Program quantized = compute_in_int8(simplified, may_be_steady);
  Program program = fuse_elementwise(fuse_products(quantized, may_be_steady));
  for (Node& node : program.nodes) {
    if (node.attributes.type() != &kAttributes<Control>) continue;
    if (node.attributes.as<Control>().taped) continue;
    change_regions(node, [&](const Program& region) { return speed_up(region, may_be_steady); });
  }
  return program;
}

}  // namespace

Program optimize(const Program& program, bool may_be_steady) {
  return speed_up(simplify(program), may_be_steady);
}

}  // namespace paddle::ir
