// A convolution or matrix product of floats by integer weights, which quantizes its input.
#pragma once

#include "backends/cpu/gemm/grouped_filter.h"
#include "backends/cpu/layers/float_stage.h"

namespace circlet::cpu::f32 {

StagePtr MakeDynamicRangeStage(const Geometry& geometry, const FilterKey& key, const Tail& tail);

}  // namespace circlet::cpu::f32
