#include "paddle/ir/control.h"
#include "paddle/ir/passes/passes.h"

namespace paddle::ir {
namespace {

// The passes that follow `simplify`.
Program speed_up(const Program& simplified) {
  Program program = fuse_elementwise(simplified);
  for (Node& node : program.nodes) {
    if (node.attributes.type() == &kAttributes<Control> && !node.attributes.as<Control>().taped) {
      change_regions(node, speed_up);
    }
  }
  return program;
}

}  // namespace

Program optimize(const Program& program) { return speed_up(simplify(program)); }

}  // namespace paddle::ir
