#pragma once

#include "backends/cpu/layers/stage.h"
#include "ops/nn/resize.h"

namespace circlet::cpu::f32 {

StagePtr MakeResizeStage(Isa isa, const Geometry& geometry, const ResizeBilinear& op,
                         const Tail& tail);

}  // namespace circlet::cpu::f32
