#pragma once

// What the operators that multiply an input by weights have in common: the types they take, and
// how their sums become outputs.

#include <cstdint>
#include <span>
#include <vector>

#include "graph/bound_node.h"
#include "ops/fused_activation.h"

namespace circlet {

enum class Arithmetic {
  // Everything is float32.
  kFloat,
  // The weights are float16, bfloat16, blockwise, GGML, or integers that kHybrid does not take, and
  // the rest float32. The result is that of kFloat on what DecodeWeights gives.
  kDecodedWeights,
  // Dynamic range: int8 or int4 weights with no zero point, and the rest float32. The input is
  // quantized as the node runs: see hybrid.h. Old files label such int8 weights as uint8.
  kHybrid,
  // Sums of (input - zero point) * (weight - its channel's zero point), plus the bias, go through
  // a Requantization. The input is int8, uint8 or int16; the weights are int8 or int4 (uint8 for a
  // uint8 input), or int16 for an int16 input; the bias is int32, or int64 for an int16 input.
  // The output has the input's type, except that FULLY_CONNECTED can widen it to int16.
  kQuantized,
  // BATCH_MATMUL of int8 into int32: the sums of the stored values, with no quantization.
  kRawIntegers,
};

// A node's operands by role. Lasts as long as the BoundNode.
struct WeightedOperands {
  const Operand& input;
  const Operand& weights;
  const Operand* bias;  // Null, or one value for each channel.
  const Operand& output;
  int channel_axis;  // Of the weights. They have one scale, or one for each index of this axis.
  Activation activation = Activation::kNone;
  DataType quantized_bias_type = DataType::kFloat32;
  // Whether TFLite rounds input scale * weight scale to float32 on the way to the multiplier.
  bool float_scale_product = false;
  // For kHybrid: whether each row or image of the input gets a zero point.
  bool asymmetric_input = false;
  // The weights stand for floats that the model dequantizes, so the input is never quantized.
  bool weight_only = false;

  int64_t channels() const { return weights.shape[channel_axis]; }
  Arithmetic arithmetic() const;
};

// Throws unless types and quantization are as Arithmetic describes. An 8-bit input may also have
// an output of a type in `widened`. Infer has called it.
void CheckWeighted(const WeightedOperands& operands, TypeSet widened = {});

// Turns sums into quantized outputs.
struct Requantization {
  std::vector<Multiplier> multipliers;  // For each output channel; none is negative.
  // Whether sums have 64 bits and go through RescaleWide. Otherwise they wrap at 32 bits.
  bool wide = false;
  int32_t zero_point = 0;
  Range<int32_t> range = {};  // With the fused activation.

  int32_t Apply(int64_t sum, int64_t channel) const {
    const int32_t scaled = wide ? RescaleWide(sum, multipliers[channel])
                                : Rescale(static_cast<int32_t>(sum), multipliers[channel]);
    return range.Clamp(WrappingAdd(scaled, zero_point));
  }
};

// For Arithmetic::kQuantized.
Requantization RequantizationOf(const WeightedOperands& operands);

// Element `index` of int4 data.
inline int8_t Int4At(const std::byte* data, int64_t index) {
  const int nibble = (std::to_integer<int>(data[index / 2]) >> (index % 2 * 4)) & 15;
  return static_cast<int8_t>((nibble ^ 8) - 8);
}

// For Arithmetic::kDecodedWeights: the real values of the elements from `first` on.
void DecodeWeights(const TensorType& weights, const std::byte* data, int64_t first,
                   std::span<float> values);

}  // namespace circlet
