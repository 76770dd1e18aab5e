// Winograd's minimal filtering down the image only, for filters that are too wide, or have too few
// channels, for winograd_stage.h. Whole rows are transformed, and each point is then a direct
// convolution of one row.
#pragma once

#include "backends/cpu/layers/float_stage.h"

namespace circlet::cpu::f32 {

// For one group and a constant filter in output-major order. Null if it does not suit the geometry.
FloatStagePtr MakeRowWinogradStage(Isa isa, const Geometry& geometry, const Tail& tail);

}  // namespace circlet::cpu::f32
