#pragma once

#include "backends/cpu/layers/layer.h"
#include "backends/cpu/planning/planner.h"

namespace circlet::cpu {

// Whether a quantized convolution or matrix product has weights that can be packed.
Support SupportsQuantizedLayer(const BoundNode& node, Isa isa);

// Whether the stages of a quantized layer can write some of the channels of a wider image.
bool WritesBetweenChannels(const Layer& layer);

// The stages of a quantized layer, of any kind but kNearest. It packs the weights.
Stages MakeQuantizedStages(const Layer& layer, Planner& planner);

}  // namespace circlet::cpu
