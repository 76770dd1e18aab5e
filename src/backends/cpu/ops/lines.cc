#include "backends/cpu/ops/lines.h"

#include "ops/math/reduction.h"

namespace circlet::cpu::general {

std::vector<Lines> PassesOf(const BoundNode& node) {
  const Shape& shape = node.Input(0).shape;
  const auto reduced = ReducedAxes(node);
  std::vector<Lines> passes;
  Index outer = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const Index inner = shape.Product(axis + 1, shape.rank());
    if (!reduced[axis] || shape[axis] == 1) {
      outer *= shape[axis];
    } else if (!passes.empty() && passes.back().outer == outer) {
      passes.back() = {outer, passes.back().length * shape[axis], inner};
    } else {
      passes.push_back({outer, shape[axis], inner});
    }
  }
  if (passes.empty()) passes.push_back({1, 1, outer});
  return passes;
}

}  // namespace circlet::cpu::general
