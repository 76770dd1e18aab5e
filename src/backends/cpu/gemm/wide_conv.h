// Convolutions of int16 input by 8-bit weights. The input's low and high bytes are convolved
// separately on the 8-bit kernels, where no sum can overflow, and joined in 64 bits.
#pragma once

#include <array>

#include "backends/cpu/gemm/grouped_filter.h"
#include "backends/cpu/gemm/operands.h"
#include "backends/cpu/gemm/word_scales.h"
#include "backends/cpu/planning/planner.h"

namespace circlet::cpu {

struct WideWeights {
  // Column i takes the bias and multiplier of channel i % operands.channels().
  WideWeights(Isa isa, const FilterSource& source, const ImageWindow& window, Index groups,
              const WeightedOperands& operands);

  GroupedFilter filter;
  integer::WordScales scales;
  // For the low and the high bytes. Each group's terms are padded to whole vectors.
  std::array<uint8_t, 2> zero_bytes;
  std::array<AlignedArray<int32_t>, 2> terms;
};

// The step that convolves `batches` images. It takes scratch memory from `builder`.
StepFunction WideConvStep(Isa isa, const ImageWindow& window, Index batches,
                          const WideWeights& weights, Buffer input, Buffer output,
                          PlanBuilder& builder);

// Convolutions, FULLY_CONNECTED and BATCH_MATMUL by a constant matrix, of int16 input.
void BuildWideConv(const BoundNode& node, Planner& planner);

void BuildWideTransposeConv(const BoundNode& node, Planner& planner);

}  // namespace circlet::cpu
