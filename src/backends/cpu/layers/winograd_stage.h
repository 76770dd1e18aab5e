// Convolution by Winograd's minimal filtering: up to four times fewer multiplications, for about
// a digit of precision.
//
// The filter is stored as it is, and transformed piece by piece as it is
// used. That costs a tenth more arithmetic, but transformed weights would be four times as large,
// and slower to fetch from memory than to compute.
#pragma once

#include "backends/cpu/layers/float_stage.h"

namespace circlet::cpu::f32 {

// For one group and a filter in output-major order. Null if no variant suits the geometry.
// Its estimate of cycles includes what is lost by sharing it among `parts` tasks.
FloatStagePtr MakeWinogradStage(Isa isa, const Geometry& geometry, const Tail& tail, Index parts);

}  // namespace circlet::cpu::f32
