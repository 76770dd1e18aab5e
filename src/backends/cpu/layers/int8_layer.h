#pragma once

#include "backends/cpu/layers/layer.h"
#include "backends/cpu/planning/planner.h"

namespace circlet::cpu {

// Whether a quantized convolution, matrix product or pool is a layer, and if not why.
Support SupportsQuantizedLayer(const BoundNode& node, Isa isa);

// Whether the stages of a quantized layer are fit to write some of the channels of a wider image.
bool WritesBetweenChannels(const Layer& layer, Isa isa);

// The stages of a quantized layer, of any kind but kNearest and kSlice. It packs the weights.
Stages MakeQuantizedStages(const Layer& layer, Planner& planner);

}  // namespace circlet::cpu
