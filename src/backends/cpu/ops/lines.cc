#include "backends/cpu/ops/lines.h"

#include "ops/math/reduction.h"

namespace circlet::cpu::general {
namespace {

// Threads that share out short rows by their columns all read every cache line.
Index CountSlabs(const Lines& lines, Index threads) {
  constexpr Index kLeastElements = 32 * 1024, kLeastColumns = 256;
  if (lines.outer >= threads || lines.inner >= kLeastColumns * threads ||
      lines.length * lines.inner < kLeastElements) {
    return 1;
  }
  Index slabs = lines.length % threads == 0 ? threads : 8 * threads;
  while (lines.length % slabs != 0) --slabs;
  return slabs;
}

}  // namespace

std::vector<Lines> PassesOf(const BoundNode& node, int threads) {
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
  const Lines whole = passes.front();
  if (const Index slabs = node.Is<ReduceProd>() ? 1 : CountSlabs(whole, threads); slabs > 1) {
    passes.front().length = slabs;
    passes.insert(passes.begin(), {whole.outer * slabs, whole.length / slabs, whole.inner});
  }
  return passes;
}

}  // namespace circlet::cpu::general
