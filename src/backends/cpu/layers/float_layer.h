#pragma once

#include "backends/cpu/layers/layer.h"
#include "backends/cpu/planning/planner.h"

namespace circlet::cpu::f32 {

// Chooses how to compute a float32 layer, of any kind but kNearest and kSlice.
Stages MakeStages(const Layer& layer, Planner& planner);

}  // namespace circlet::cpu::f32
