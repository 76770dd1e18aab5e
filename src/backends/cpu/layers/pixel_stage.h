// Float stages that treat every pixel alike.
#pragma once

#include "backends/cpu/layers/float_stage.h"

namespace circlet::cpu::f32 {

// activation(input * scale + addend), each part optional.
FloatStagePtr MakeMapStage(Arithmetic arithmetic, const Extent& extent, const Tail& tail);

// Between floats and float16 pairs, which are the side with fewer channels. Floats may have a tail.
FloatStagePtr MakeConversionStage(Isa isa, const Geometry& geometry, const Tail& tail);

// Each channel's mean over the image.
FloatStagePtr MakeMeanStage(Isa isa, const Extent& input);

}  // namespace circlet::cpu::f32
