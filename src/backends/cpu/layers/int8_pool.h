// 8-bit pools, and the mean over a whole image.
#pragma once

#include "backends/cpu/layers/byte_stage.h"
#include "graph/bound_node.h"

namespace circlet::cpu {

// The stored values to which a MAX_POOL_2D or AVERAGE_POOL_2D clamps.
Range<int32_t> PoolRange(const BoundNode& pool);

// Padding takes no part, and an average's windows all meet the input. The output is dense.
StagePtr MakeBytePoolStage(Isa isa, const Geometry& geometry, const BoundNode& pool,
                           const ByteTail& tail);

StagePtr MakeByteMeanStage(Isa isa, const Extent& input, const BoundNode& mean);

}  // namespace circlet::cpu
