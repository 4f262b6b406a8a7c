#include "paddle/ir/control.h"
#include "paddle/ir/passes/int8.h"
#include "paddle/ir/passes/passes.h"
#include "paddle/ir/passes/rewriter.h"
#include "paddle/ops/fused.h"

namespace paddle::ir {
namespace {

Program without_unused_positions(Program program) {
  const std::vector<int> uses = count_uses(program);
  for (Node& node : program.nodes) {
    if (!node.is(ops::kMaxPool) || uses[node.outputs[1]] > 0) continue;
    node.primitive = &ops::kMaxPoolValues;
    node.outputs.resize(1);
  }
  return program;
}

// The passes that follow `simplify`.
Program speed_up(const Program& simplified, bool may_be_steady) {
  Program program = fuse_products(compute_in_int8(simplified, may_be_steady), may_be_steady);
  program = fuse_elementwise(fuse_batch_norms(without_unused_positions(std::move(program))));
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
