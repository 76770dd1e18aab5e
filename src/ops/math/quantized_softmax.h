#pragma once

// SOFTMAX and LOG_SOFTMAX in fixed point.

#include <array>
#include <cstdint>
#include <span>

#include "graph/bound_node.h"
#include "ops/math/fixed_math.h"

namespace circlet {

// Whether a quantized SOFTMAX or LOG_SOFTMAX has the output scale and zero point that the
// fixed-point algorithms produce, and a positive beta. Any other is computed in float32.
bool HasFixedPointSoftmax(const BoundNode& node);

// Of an 8-bit SOFTMAX. With e = exps[the row's maximum - x], each output is
//   min(lowest + Rescale(e, Normalizer(the row's sum of Term(e), bits)), highest)
// where lowest, highest and bits are those of the output's type.
struct Softmax8 {
  Softmax8(float beta, float input_scale);

  static constexpr int32_t Term(int32_t exp) { return RoundingShiftRight(exp, 12); }  // Q12.19
  // Its shift is negative, and may be below -31.
  static Multiplier Normalizer(int64_t sum, int output_bits);

  Multiplier to_q26;  // From a distance below the maximum to the exponent.
  int radius = 0;     // Beyond this distance the exponent may not fit, and exps holds 0.
  std::array<int32_t, 256> exps{};  // Q0.31
};

// Of an 8-bit LOG_SOFTMAX, whose sums are those of Softmax8.
struct LogSoftmax8 {
  explicit LogSoftmax8(float input_scale);

  static int32_t LogOfSum(int64_t sum);
  // How many output steps of 1/16 lie below zero, for an input `distance` below the maximum.
  int32_t StepsBelowZero(int distance, int32_t log_of_sum) const;

  Softmax8 softmax;
};

// Of an int16 SOFTMAX.
class Softmax16 {
 public:
  Softmax16(float beta, float input_scale);
  // The row is not empty. It may be computed in place.
  void Row(std::span<const int16_t> input, int16_t* output) const;

 private:
  Multiplier to_table_;
  Int16Table exp_;         // Over [-10, 0].
  Int16Table reciprocal_;  // 1 / (1 + x) over [0, 1].
};

}  // namespace circlet
