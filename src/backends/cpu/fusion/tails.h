// Takes element-wise nodes into the layer before them. What fits depends on the type: floats are
// combined in registers, and 8-bit values keep the rounding of every node.
#pragma once

#include <optional>

#include "backends/cpu/fusion/run.h"

namespace circlet::cpu {

// Take as many of the nodes after the layer as its tail can hold.
void ExtendFloats(Layer& layer, const Run& run);
void ExtendBytes(Layer& layer, const Run& run);

// A layer that is only a tail, from an element-wise node whose output is an image.
std::optional<Layer> BeginFloatMap(const BoundNode& node, const Run& run);
std::optional<Layer> BeginByteMap(const BoundNode& node, const Run& run);

}  // namespace circlet::cpu
