#pragma once

#include "backends/cpu/layers/layer.h"

namespace circlet::cpu::f32 {

// Chooses how to compute a float32 layer, of any kind but kNearest.
Stages MakeStages(Isa isa, const Layer& layer, int threads);

}  // namespace circlet::cpu::f32
