#include "ops/math/unary.h"

#include <numbers>

#include "ops/math/quantized_unary.h"

namespace circlet {

Shape InferUnary(const BoundNode& node, TypeSet types) {
  node.RequireCounts(1, 1);
  const Operand& input = node.Input(0, types);
  node.Output(0, input.dtype);
  if (kQuantizedTypes.Contains(input.dtype)) {
    RequirePerTensor(input, "input");
    QuantizedUnary(node);
  }
  return input.shape;
}

Shapes NumberFunction::Infer(const BoundNode& node) const {
  node.RequireCounts(1, 1);
  const Operand& input = node.Input(0, kTypes);
  const bool plain = !input.quantized() && input.dtype != DataType::kUint8;
  node.Output(0, input.dtype);
  return plain ? input.shape : InferUnary(node, kTypes);
}

float Gelu::operator()(float x) const {
  // The limit, which the formulas would reach as infinity times zero.
  if (x == -INFINITY) return 0;
  if (!approximate) return 0.5f * x * std::erfc(x * -(std::numbers::sqrt2_v<float> / 2));
  constexpr auto kSqrtTwoOverPi =
      static_cast<float>(std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
  return 0.5f * x * (1 + std::tanh(kSqrtTwoOverPi * (x + 0.044715f * x * x * x)));
}

Shapes ComplexPart::Infer(const BoundNode& node) const {
  node.RequireCounts(1, 1);
  const Operand& input = node.Input(0, kTypes);
  node.Output(0, input.dtype == DataType::kComplex64 ? DataType::kFloat32 : DataType::kFloat64);
  return input.shape;
}

}  // namespace circlet
