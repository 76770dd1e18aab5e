// A convolution or fully connected layer of 8-bit or int16 input, by constant weights.
#pragma once

#include "backends/cpu/gemm/grouped_filter.h"
#include "backends/cpu/layers/layer.h"

namespace circlet::cpu {

// `geometry` and `key` are those of the plain convolution that computes `layer`.
StagePtr MakeByteConvStage(const Layer& layer, const Geometry& geometry, FilterKey key,
                           PlanBuilder& builder);
StagePtr MakeWordConvStage(const Layer& layer, const Geometry& geometry, const FilterKey& key,
                           PlanBuilder& builder);

}  // namespace circlet::cpu
