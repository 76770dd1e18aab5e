#pragma once

#include "backends/cpu/layers/float_stage.h"
#include "ops/nn/resize.h"

namespace circlet::cpu::f32 {

FloatStagePtr MakeResizeStage(Arithmetic arithmetic, const Geometry& geometry,
                              const ResizeBilinear& op, const Tail& tail);

}  // namespace circlet::cpu::f32
