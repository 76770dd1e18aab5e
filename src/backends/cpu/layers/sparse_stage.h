// A 1x1 convolution or a matrix product that skips the zeros of pruned weights.
#pragma once

#include "backends/cpu/layers/float_stage.h"

namespace circlet::cpu::f32 {

// `filter` is a constant [output][input]. Null unless it is of floats that are mostly zero, and the
// window is one pixel. The cost is estimated for `parts` threads.
FloatStagePtr MakeSparseStage(Isa isa, const Geometry& geometry, const Operand& filter,
                              const Tail& tail, Index parts);

}  // namespace circlet::cpu::f32
