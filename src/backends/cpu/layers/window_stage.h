// Stages that slide a window over each channel by itself.
#pragma once

#include "backends/cpu/layers/float_stage.h"

namespace circlet::cpu::f32 {

// The filter is [y][x][channel].
FloatStagePtr MakeDepthwiseStage(Arithmetic arithmetic, const Geometry& geometry, const Tail& tail);

// With `pad_counts` the padding is zeros; without, it is left out of the window.
FloatStagePtr MakeMaxPoolStage(Arithmetic arithmetic, const Geometry& geometry, bool pad_counts,
                               const Tail& tail);
FloatStagePtr MakeAveragePoolStage(Arithmetic arithmetic, const Geometry& geometry, bool pad_counts,
                                   const Tail& tail);

}  // namespace circlet::cpu::f32
