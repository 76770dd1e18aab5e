// Convolution as a matrix product whose rows are the windows of the input.
#pragma once

#include "backends/cpu/layers/float_stage.h"

namespace circlet::cpu::f32 {

// How a filter is stored.
struct FilterLayout {
  enum Order {
    kOutputMajor,  // [output][y][x][input]
    kInputMajor,   // [y][x][input][output]
    // A transposed convolution's [output][y][x][input]. The stage computes all phases of its
    // stride at once, as channels [y phase][x phase][output].
    kPhases,
  };

  Order order = kOutputMajor;
  Index groups = 1;
  Slide y = {};  // kPhases: the transposed convolution's own size and stride.
  Slide x = {};
};

FloatStagePtr MakeConvStage(Isa isa, const Geometry& geometry, const FilterLayout& layout,
                            const Tail& tail);

}  // namespace circlet::cpu::f32
