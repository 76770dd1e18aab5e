#include "backends/ref/sequence/vectors.h"

#include <algorithm>

#include "ops/nn/hybrid.h"
#include "ops/sequence/recurrence.h"

namespace circlet::ref {

float Activate(Activation activation, float x) {
  if (activation == Activation::kTanh) return std::tanh(x);
  if (activation == kSigmoidActivation) return 1 / (1 + std::exp(-x));
  if (activation == Activation::kSignBit) return std::signbit(x) ? 1 : 0;
  return FloatRange(activation).Clamp(x);
}

void StartFrom(Buffer bias, int64_t count, float* sums) {
  bias ? std::copy_n(bias.data<float>(), count, sums) : std::fill_n(sums, count, 0.0f);
}

FloatFactors::FloatFactors(const Operand* weights, PlanBuilder& builder)
    : weights_(builder.Read(weights)),
      quantized_(weights != nullptr && weights->dtype != DataType::kFloat32),
      scale_(quantized_ ? weights->scale() : 1) {}

FloatMatrix::FloatMatrix(const Operand* weights, bool asymmetric_input, PlanBuilder& builder)
    : asymmetric_input_(asymmetric_input), weights_(builder.Read(weights)) {
  if (weights == nullptr) return;
  type_ = *weights;
  arithmetic_ = FloatArithmetic(*weights);
  rows_ = type_.shape[0];
  columns_ = type_.shape[1];
  if (arithmetic_ == Arithmetic::kHybrid) quantized_input_ = builder.Scratch(columns_);
  if (arithmetic_ == Arithmetic::kDecodedWeights || type_.dtype == DataType::kInt4) {
    unpacked_row_ = builder.Scratch(columns_ * sizeof(float));
  }
}

void FloatMatrix::MultiplyAdd(const float* x, float* sums) const {
  if (arithmetic_ == Arithmetic::kHybrid) return MultiplyAddHybrid(x, sums);
  auto* unpacked = unpacked_row_.data<float>();
  for (int64_t row = 0; row < rows_; ++row) {
    const int64_t first = row * columns_;
    if (unpacked_row_)
      DecodeWeights(type_, weights_.data(), first, {unpacked, unpacked + columns_});
    sums[row] += Dot<float>(unpacked_row_ ? unpacked : weights_.data<float>() + first, x, columns_);
  }
}

void FloatMatrix::MultiplyAddHybrid(const float* x, float* sums) const {
  auto* quantized = quantized_input_.data<int8_t>();
  auto* unpacked = unpacked_row_.data<int8_t>();
  const RowQuantization input = QuantizeRow({x, x + columns_}, asymmetric_input_, quantized);
  for (int64_t row = 0; row < rows_; ++row) {
    const int64_t first = row * columns_;
    for (int64_t i = 0; unpacked_row_ && i < columns_; ++i)
      unpacked[i] = Int4At(weights_.data(), first + i);
    const int8_t* weights = unpacked_row_ ? unpacked : weights_.data<int8_t>() + first;
    const int32_t sum = Dot32(weights, quantized, columns_, input.zero_point);
    sums[row] += static_cast<float>(sum) * (input.scale * type_.scale(row));
  }
}

}  // namespace circlet::ref
