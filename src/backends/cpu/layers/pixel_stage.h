// Stages in which each output pixel comes from one input pixel.
#pragma once

#include "backends/cpu/layers/stage.h"

namespace circlet::cpu::f32 {

// activation(input * scale + addend), each part optional.
StagePtr MakeMapStage(Isa isa, const Extent& extent, const Tail& tail);

// Adds each channel's sum over the rows to the one pixel of the output.
StagePtr MakeSumStage(Isa isa, const Extent& input);

// Keeps one pixel in every y.step x x.step.
StagePtr MakeSampleStage(Isa isa, const Geometry& geometry);

// Repeats each channel, for a depthwise convolution's multiplier.
StagePtr MakeRepeatStage(const Extent& input, Index times);

// Spreads channels [y phase][x phase][channel] over blocks of y.step x x.step pixels, and drops
// the first y.pad rows and x.pad columns.
StagePtr MakeSpreadStage(Isa isa, const Geometry& geometry);

}  // namespace circlet::cpu::f32
