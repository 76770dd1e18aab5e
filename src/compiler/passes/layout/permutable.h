#pragma once

// The operators that can do their work with the axes in another order.

#include <optional>
#include <vector>

#include "compiler/passes/layout/moves.h"
#include "compiler/passes/rewriter.h"

namespace circlet {

struct Permutable {
  int rank = 0;
  std::vector<int> data;   // The inputs to permute. A constant may have a lower rank.
  bool keeps_rank = true;  // Otherwise its output stays as it is, and has only `kept_axes`.
  std::vector<int64_t> kept_axes = {};
  bool needs_last_axis = false;  // It works along rows, and is slow or wrong along anything else.

  bool Allows(const AxisOrder& order) const;
};

std::optional<Permutable> AsPermutable(const Subgraph& subgraph, const Node& node);

// Gives a permutable node the axes, paddings and bounds that suit data which is permuted by
// `order`.
void PermuteParameters(Rewriter& rewriter, Node& node, const AxisOrder& order);

}  // namespace circlet
