// One step that multiplies one input by several matrices in blocks, such as Q, K and V. The input
// is quantized once, and the threads share all the columns.
#pragma once

#include <span>

#include "backend_api/plan_builder.h"
#include "backends/cpu/gemm/block_packing.h"
#include "backends/cpu/machine/isa.h"

namespace circlet::cpu {

// output = clamp(input x weights + bias), then gated, then plus the residual.
struct BlockProduct {
  const Operand* weights;  // BlockPacking takes them, with one group size for a whole step.
  const Operand* bias = nullptr;
  Range<float> range;
  const GatedProduct* gate = nullptr;
  const Operand* up_weights = nullptr;  // With a gate. Of the same shape and format.
  const Operand* residual = nullptr;
  const Operand* output;
};

// Declares the step's buffers.
StepFunction BlockProductStep(const Operand& input, std::span<const BlockProduct> products, Isa isa,
                              PlanBuilder& builder);

}  // namespace circlet::cpu
