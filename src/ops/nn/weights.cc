#include "ops/nn/weights.h"

#include <algorithm>
#include <cmath>

#include "graph/encoding.h"

namespace circlet {
namespace {

using enum DataType;

constexpr TypeSet kSelfScaledTypes = {kHalfTypes, kGgmlTypes};
constexpr TypeSet kAffineTypes = {kQuantizedTypes, kInt4, kUint4, kInt2};

void RequireType(const Operand& operand, TypeSet types, std::string_view role) {
  RequireSupported(types.Contains(operand.dtype), "{} {}: expected {}", role, operand, types);
}

bool IsSymmetric(const Quantization& quantization) {
  const std::vector<int32_t>& zero_points = quantization.zero_points;
  return std::count(zero_points.begin(), zero_points.end(), 0) == std::ssize(zero_points);
}

// A scale may be 0: quantizers write that for a channel of zeros. It may be infinite where the
// input was always zero in calibration, and TFLite then gives the output's zero point.
void CheckAffineWeights(const WeightedOperands& operands) {
  const Operand& weights = operands.weights;
  Require(weights.quantized(), "weights {} have no quantization parameters", weights);
  const Quantization& quantization = *weights.quantization;
  if (quantization.block_size != 0) {
    Require(weights.elements() / quantization.block_size == std::ssize(quantization.scales) &&
                weights.shape.back() % quantization.block_size == 0,
            "{} blocks do not cover weights {}", quantization.scales.size(), weights);
    RequireSupported(operands.input.dtype == kFloat32, "blockwise weights need a float32 input");
  } else if (weights.per_channel()) {
    RequireSupported(quantization.axis == operands.channel_axis &&
                         std::ssize(quantization.scales) == operands.channels(),
                     "weights {} have {} scales along axis {}; expected them along axis {}",
                     weights, quantization.scales.size(), quantization.axis, operands.channel_axis);
  }
  for (const float scale : quantization.scales) {
    const bool after_dead_layer = scale == INFINITY && operands.input.dtype != kFloat32;
    Require(
        after_dead_layer || (std::isfinite(scale) && (scale >= 0 || quantization.block_size != 0)),
        "the weights have scale {}", scale);
  }
  const Range<int32_t> range = RangeOf(weights.dtype);
  for (const int32_t zero_point : quantization.zero_points) {
    Require(range.Clamp(zero_point) == zero_point,
            "the weights have zero point {}, which {} cannot hold", zero_point, weights.dtype);
  }
}

void CheckFloatOutput(const WeightedOperands& operands) {
  const Operand& weights = operands.weights;
  RequireType(weights, {kFloat32, kSelfScaledTypes, kAffineTypes}, "weights");
  RequireType(operands.output, kFloat32, "output");
  if (operands.bias != nullptr) RequireType(*operands.bias, kFloat32, "bias");
  if (kAffineTypes.Contains(weights.dtype)) CheckAffineWeights(operands);
  if (kGgmlTypes.Contains(weights.dtype)) {
    const int block = EncodingOf(weights.dtype).block_values;
    Require(weights.shape.back() % block == 0, "weights {} do not divide into blocks of {}",
            weights, block);
  }
}

void CheckInt16(const WeightedOperands& operands) {
  RequireType(operands.weights, {kInt8, kInt4, kInt16}, "weights");
  RequireType(operands.output, kInt16, "output");
  const DataType stated = operands.quantized_bias_type;
  RequireSupported(stated == kFloat32 || kIndexTypes.Contains(stated),
                   "option quantized_bias_type = {} is not implemented", stated);
  if (operands.bias != nullptr) {
    RequireType(*operands.bias, stated == kFloat32 ? kIndexTypes : stated, "bias");
  }
  for (const Operand* operand : {&operands.input, &operands.weights}) {
    Require(
        operand->dtype != kInt16 || !operand->quantized() || IsSymmetric(*operand->quantization),
        "operand {} has a zero point; int16 must have none", *operand);
  }
}

void CheckQuantized(const WeightedOperands& operands, TypeSet widened) {
  const DataType type = operands.input.dtype;
  if (type == kInt16) {
    CheckInt16(operands);
  } else {
    RequireType(operands.weights, type == kInt8 ? TypeSet{kInt8, kInt4} : kUint8, "weights");
    RequireType(operands.output, {type, widened}, "output");
    if (operands.bias != nullptr) RequireType(*operands.bias, kInt32, "bias");
  }
  if (operands.arithmetic() == Arithmetic::kRawIntegers) {
    return RequireType(operands.weights, kInt8, "weights");
  }
  RequirePerTensor(operands.input, "input");
  RequirePerTensor(operands.output, "output");
  CheckAffineWeights(operands);
}

bool HasWideSums(const WeightedOperands& operands) {
  if (operands.input.dtype != kInt16) return false;
  return (operands.bias != nullptr ? operands.bias->dtype : operands.quantized_bias_type) != kInt32;
}

Multiplier MultiplierOf(const WeightedOperands& operands, float weight_scale) {
  if (std::isinf(weight_scale)) return {};
  const float input_scale = operands.input.scale();
  const double product = operands.float_scale_product ? double{input_scale * weight_scale}
                                                      : double{input_scale} * weight_scale;
  const double factor = product / operands.output.scale();
  const Multiplier multiplier = QuantizeMultiplier(factor);
  RequireSupported(!HasWideSums(operands) || multiplier.shift < 15,  // RescaleWide's limit.
                   "the output's scale {} is too small for its inputs", operands.output.scale());
  return multiplier;
}

}  // namespace

Arithmetic WeightedOperands::arithmetic() const {
  if (input.dtype != kFloat32) {
    return output.dtype == kInt32 ? Arithmetic::kRawIntegers : Arithmetic::kQuantized;
  }
  if (weights.dtype == kFloat32) return Arithmetic::kFloat;
  const bool hybrid = TypeSet{k8BitTypes, kInt4}.Contains(weights.dtype) && weights.quantized() &&
                      weights.quantization->block_size == 0 && IsSymmetric(*weights.quantization);
  return hybrid && !weight_only ? Arithmetic::kHybrid : Arithmetic::kDecodedWeights;
}

void CheckWeighted(const WeightedOperands& operands, TypeSet widened) {
  RequireType(operands.input, {kFloat32, kQuantizedTypes}, "input");
  RequireClamp(operands.activation);
  if (operands.bias != nullptr) {
    Require(operands.bias->elements() == operands.channels(), "bias {} does not match weights {}",
            *operands.bias, operands.weights);
  }
  if (operands.input.dtype == kFloat32) return CheckFloatOutput(operands);
  CheckQuantized(operands, widened);
  if (operands.arithmetic() != Arithmetic::kQuantized) return;
  // Only a scale that is larger than those before it, or NaN, can be out of range.
  float largest = -1;
  for (const float scale : operands.weights.quantization->scales) {
    if (std::abs(scale) <= largest || std::isinf(scale)) continue;
    MultiplierOf(operands, scale);
    largest = std::abs(scale);
  }
}

Requantization RequantizationOf(const WeightedOperands& operands) {
  Requantization result{.wide = HasWideSums(operands),
                        .zero_point = operands.output.zero_point(),
                        .range = QuantizedRange(operands.activation, operands.output)};
  result.multipliers.reserve(operands.channels());
  for (int64_t channel = 0; channel < operands.channels(); ++channel) {
    result.multipliers.push_back(MultiplierOf(operands, operands.weights.scale(channel)));
  }
  return result;
}

}  // namespace circlet
