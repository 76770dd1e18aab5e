#pragma once

// Weights of every format, in the one form that circlet/backend.h gives a plug-in.

#include <optional>

#include "circlet/backend.h"
#include "graph/bound_node.h"

namespace circlet {

std::optional<CircletCodeFormat> CodeFormatOf(const Operand& weights);
void UnpackRow(const Operand& weights, int64_t row, int8_t* codes, float* scales, float* offsets);
void DecodeRange(const Operand& weights, int64_t first, std::span<float> values);

}  // namespace circlet
