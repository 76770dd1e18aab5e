// What the steps that pack dynamic-range weights have in common.
#pragma once

#include <cstdint>

#include "backend_api/plan_builder.h"
#include "backends/cpu/machine/index.h"
#include "base/memory.h"
#include "ops/nn/weights.h"

namespace circlet::cpu::hybrid {

// Constant int8 or int4 weights as int8.
class Int8Weights {
 public:
  explicit Int8Weights(const Operand& weights);
  const int8_t* data() const { return data_; }

 private:
  AlignedArray<int8_t> widened_;
  const int8_t* data_;
};

// Column i is channel i % operands.channels().
AlignedArray<float> ChannelScalesOf(const WeightedOperands& operands, Index columns);

// Splits rows of pixels times panels of weights among threads. A thread that keeps its rows from
// step to step finds them in its own cache, so panels are split only where the rows are few.
class Grid {
 public:
  // `cycles` is a rough cost of one pixel and one panel.
  Grid(const PlanBuilder& builder, Index rows, Index row_pixels, Index panels, double cycles);

  Index size() const { return row_parts_ * panel_parts_; }

  void Run(StepContext& context,
           FunctionRef<void(Interval rows, Interval panels, Index task)> work) const;

 private:
  Index rows_, panels_;
  Index row_parts_, panel_parts_;
};

}  // namespace circlet::cpu::hybrid
