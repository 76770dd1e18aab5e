#pragma once

#include <algorithm>
#include <vector>

#include "backends/cpu/machine/index.h"
#include "graph/bound_node.h"

namespace circlet::cpu::general {

// A tensor as [outer, length, inner], of which the middle axis goes.
struct Lines {
  Index outer;
  Index length;
  Index inner;

  Index count() const { return outer * inner; }

  // Calls visit(the first input, the first output, how many) for runs of neighbouring lines.
  template <typename Visit>
  void ForEachRun(Interval lines, const Visit& visit) const {
    for (Index line = lines.begin, run = 0; line < lines.end; line += run) {
      run = std::min(inner - line % inner, lines.end - line);
      visit(line / inner * length * inner + line % inner, line, run);
    }
  }
};

// Of a reduction: one for each run of reduced axes, outermost first. There is at least one.
// A first pass with too few lines for the threads is made in slabs, which a further pass combines.
std::vector<Lines> PassesOf(const BoundNode& node, int threads);

}  // namespace circlet::cpu::general
