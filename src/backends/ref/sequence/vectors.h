#pragma once

// The vector arithmetic that cells are made of.

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

#include "backend_api/plan_builder.h"
#include "ops/fused_activation.h"
#include "ops/nn/weights.h"

namespace circlet::ref {

// The sum of weights[i] * (x[i] - zero_point). An unsigned Sum wraps.
template <typename Sum, typename Weight, typename T>
Sum Dot(const Weight* weights, const T* x, int64_t count, int16_t zero_point = 0) {
  const auto term = [&](int64_t i) { return static_cast<Sum>(weights[i] * (x[i] - zero_point)); };
  constexpr int64_t kLanes = 16;  // Separate sums, so that no addition waits for the one before.
  std::array<Sum, kLanes> lanes{};
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    for (int64_t lane = 0; lane < kLanes; ++lane) lanes[lane] += term(i + lane);
  }
  Sum sum = 0;
  for (; i < count; ++i) sum += term(i);
  for (const Sum lane : lanes) sum += lane;
  return sum;
}

// The same in wrapping 32-bit arithmetic.
template <typename Weight, typename T>
int32_t Dot32(const Weight* weights, const T* x, int64_t count, int32_t zero_point = 0) {
  return static_cast<int32_t>(Dot<uint32_t>(weights, x, count, static_cast<int16_t>(zero_point)));
}

template <typename T>
T Saturate(int32_t x) {
  return static_cast<T>(
      Range<int32_t>{std::numeric_limits<T>::min(), std::numeric_limits<T>::max()}.Clamp(x));
}

inline float Sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

float Activate(Activation activation, float x);

// Copies the bias, or zeros if it is absent.
void StartFrom(Buffer bias, int64_t count, float* sums);

// Weights that RequireFloatFactors has checked.
class FloatFactors {
 public:
  FloatFactors(const Operand* weights, PlanBuilder& builder);

  explicit operator bool() const { return static_cast<bool>(weights_); }
  float operator[](int64_t i) const {
    return quantized_ ? scale_ * weights_.data<int8_t>()[i] : weights_.data<float>()[i];
  }

 private:
  Buffer weights_;
  bool quantized_;
  float scale_;
};

// Weights that RequireFloatMatrix has checked. Absent ones are a matrix of no rows.
class FloatMatrix {
 public:
  FloatMatrix(const Operand* weights, bool asymmetric_input, PlanBuilder& builder);

  // sums += weights x
  void MultiplyAdd(const float* x, float* sums) const;

 private:
  void MultiplyAddHybrid(const float* x, float* sums) const;

  TensorType type_;
  Arithmetic arithmetic_ = Arithmetic::kFloat;
  bool asymmetric_input_;
  int64_t rows_ = 0;
  int64_t columns_ = 0;
  Buffer weights_;
  Buffer unpacked_row_;
  Buffer quantized_input_;
};

}  // namespace circlet::ref
