// Convolution as a matrix product whose rows are the windows of the input.
#pragma once

#include "backends/cpu/gemm/float_filter.h"
#include "backends/cpu/layers/float_stage.h"

namespace circlet::cpu::f32 {

// How a filter is stored.
struct FilterLayout {
  FloatFilter::Order order = FloatFilter::kOutputMajor;
  Index groups = 1;
  Slide y = {};  // kPhases: the transposed convolution's own size and stride.
  Slide x = {};
  const TensorType* constant = nullptr;  // The type of constant weights, which may stay encoded.
  bool fast = false;                     // Whether those and the input may be rounded to 16 bits.
  // Whether both images are float16, with channels that count pairs. The weights are constant.
  bool halves = false;
  bool odd_input = false;  // Then: whether the filter lacks the input's very last channel.
};

// How the stage below packs its weights.
FloatFilter ConvFilterOf(Isa isa, const Geometry& geometry, const FilterLayout& layout);

FloatStagePtr MakeConvStage(Isa isa, const Geometry& geometry, const FilterLayout& layout,
                            const Tail& tail);

}  // namespace circlet::cpu::f32
