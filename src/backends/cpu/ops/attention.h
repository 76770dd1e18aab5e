// softmax(query key^T * scale + mask) value, for a few query rows at a time, so that the scores
// never leave L1. The operands are read and the result written through any transposes around them.
#pragma once

#include <vector>

#include "backends/cpu/machine/index.h"
#include "backends/cpu/planning/planner.h"

namespace circlet::cpu::general {

// One matrix for each head, somewhere in a tensor. Distances are in floats.
struct HeadMatrices {
  const Operand* tensor = nullptr;
  std::vector<Index> starts = {};
  Index row_stride = 0;
  Index col_stride = 0;
};

struct Attention {
  Index queries = 0;
  Index keys = 0;
  Index depth = 0;
  Index value_depth = 0;
  float scale = 1;  // IsModerate.
  // A row for each query or key. The columns of `key` and `value` may be spread if their rows are
  // adjacent; those of the others are adjacent. `mask` is optional.
  HeadMatrices query, key, value, mask, output;
};

void PlanAttention(const Attention& attention, NodeList nodes, Planner& planner);

}  // namespace circlet::cpu::general
