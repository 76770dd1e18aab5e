// Stages that only move elements, of any size.
#pragma once

#include "backends/cpu/layers/stage.h"
#include "ops/nn/resize.h"

namespace circlet::cpu {

// Keeps one pixel in every y.stride x x.stride, from channel `first_channel` on.
StagePtr MakeCopyStage(Isa isa, Index element_bytes, const Geometry& geometry,
                       Index first_channel = 0);

// Repeats each channel, for a depthwise convolution's multiplier.
StagePtr MakeRepeatStage(Isa isa, Index element_bytes, const Extent& input, Index times);

// Spreads channels [y phase][x phase][channel] over blocks of y.stride x x.stride pixels, and drops
// the first y.pad_before rows and x.pad_before columns.
StagePtr MakeSpreadStage(Isa isa, Index element_bytes, const Geometry& geometry);

StagePtr MakeNearestStage(Isa isa, Index element_bytes, const Geometry& geometry,
                          const ResizeNearestNeighbor& op);

}  // namespace circlet::cpu
