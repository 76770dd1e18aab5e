// Changes to a run of layers that save work and leave its results as they are.
#pragma once

#include <span>

#include "backends/cpu/layers/layer.h"

namespace circlet::cpu {

// Where all readers of a layer's output skip pixels, as at the start of each stage of a ResNet,
// moves their stride into that layer, so that those pixels are never computed.
void SkipUnreadPixels(std::span<Layer> layers);

// Stores 8-bit tensors that stay within the run with the sign that the dot product takes. The
// writer inverts the top bits for nothing, and each reader is spared a pass.
void FlipInnerBytes(std::span<Layer> layers, Isa isa);

}  // namespace circlet::cpu
