// The quantized kernels' entry points, which register.cc lists.
#pragma once

#include <optional>

#include "backends/cpu/planning/planner.h"

namespace circlet::cpu {

// Convolutions, FULLY_CONNECTED, pools, and BATCH_MATMUL by a constant matrix, all of 8-bit input.
Support SupportsLayer(const BoundNode& node, Isa isa);
void BuildLayer(const BoundNode& node, Planner& planner);
// Such layers in a row, with the padding before and the element-wise operators after each.
std::optional<Group> MatchLayers(const BoundNode& node, const Planner& planner);

// The same convolutions and products of int16 input.
void BuildWideConv(const BoundNode& node, Planner& planner);

Support SupportsQuantizedTransposeConv(const BoundNode& node, Isa isa);
void BuildQuantizedTransposeConv(const BoundNode& node, Planner& planner);

// BATCH_MATMUL and FULLY_CONNECTED of any two 8-bit operands.
Support SupportsQuantizedMatMul(const BoundNode& node, Isa isa);
void BuildQuantizedMatMul(const BoundNode& node, Planner& planner);

// ADD, SUB and MUL.
Support SupportsQuantizedBinary(const BoundNode& node, Isa isa);
void BuildQuantizedBinary(const BoundNode& node, Planner& planner);

// Element-wise functions of one 8-bit tensor, alone or several together.
Support SupportsByteFunction(const BoundNode& node, Isa isa);
void BuildByteFunction(const BoundNode& node, Planner& planner);
std::optional<Group> MatchByteFunctions(const BoundNode& node, const Planner& planner);

// Between float32 and 8 bits.
Support SupportsByteConversion(const BoundNode& node, Isa isa);
void BuildQuantize(const BoundNode& node, Planner& planner);
void BuildDequantize(const BoundNode& node, Planner& planner);

void BuildQuantizedResize(const BoundNode& node, Planner& planner);

}  // namespace circlet::cpu
