#pragma once

// The quantized unary operators, as functions from one stored value to another.

#include <array>
#include <cstdint>
#include <optional>

#include "base/function.h"
#include "graph/bound_node.h"
#include "ops/math/quantized_binary.h"

namespace circlet {

using StepMap = UniqueFunction<int32_t(int32_t)>;

// For an operator of unary.h on int8, uint8 or int16 with a scale, or a QUANTIZE from an integer
// type. For any other node it is false. It throws only where Infer does.
StepMap QuantizedUnary(const BoundNode& node);

// One slope for each sign of the input.
struct TwoSlopes {
  int32_t zero_point;
  ScaledOutput negative;
  ScaledOutput positive;

  int32_t operator()(int32_t x) const {
    const auto value = static_cast<int32_t>(int64_t{x} - zero_point);
    return value < 0 ? negative(value) : positive(value);
  }
};

// The same map as QuantizedUnary, for QUANTIZE, RELU, its bounded forms and LEAKY_RELU.
std::optional<TwoSlopes> QuantizedSlopes(const BoundNode& node);

// The output byte for each input byte, whether they are signed or not.
using ByteTable = std::array<uint8_t, 256>;

// Of a map between 8-bit types.
ByteTable Tabulate(const StepMap& map, DataType input);

}  // namespace circlet
