// Pools and depthwise convolutions of int16 images. Their output is dense.
#pragma once

#include "backend_api/plan_builder.h"
#include "backends/cpu/kernels/integer_sum.h"
#include "backends/cpu/layers/layer.h"

namespace circlet::cpu {

// The most taps of a depthwise convolution whose sum is sure to fit 32 bits.
inline constexpr Index kMostWordTaps = integer::kMaxSummedWords / 256;

StagePtr MakeWordPoolStage(Isa isa, const Layer& layer);
StagePtr MakeWordDepthwiseStage(Isa isa, const Layer& layer, PlanBuilder& builder);

}  // namespace circlet::cpu
