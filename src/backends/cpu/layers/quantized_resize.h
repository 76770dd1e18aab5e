// RESIZE_BILINEAR of int8, uint8 and int16.
#pragma once

#include "backends/cpu/layers/byte_stage.h"
#include "graph/bound_node.h"

namespace circlet::cpu {

// The output is dense.
StagePtr MakeQuantizedResizeStage(Isa isa, const Geometry& geometry, const BoundNode& resize,
                                  const ByteTail& tail);

}  // namespace circlet::cpu
