#include "ops/math/quantized_softmax.h"

#include <bit>

#include "ops/math/normalization.h"

namespace circlet {
namespace {

constexpr int kExponentBits = 5;       // Exponents are in Q5.26.
constexpr double kExpTableWidth = 10;  // Below e^-10, an int16 probability is at most one step.

bool HasGrid(const TensorType& tensor, float scale, int32_t zero_point) {
  return std::abs(tensor.scale() - scale) <= scale / 1000 && tensor.zero_point() == zero_point;
}

// How many bits `sum` has beyond 31. Only rows of thousands of near-equal values have any.
int ExcessBits(int64_t sum) {
  return std::max(33 - std::countl_zero(static_cast<uint64_t>(sum)), 0);
}

}  // namespace

bool HasFixedPointSoftmax(const BoundNode& node) {
  const Operand& input = node.Input(0);
  const Operand& output = node.Output();
  if (!kQuantizedTypes.Contains(input.dtype)) return false;
  const Range<int32_t> range = RangeOf(output.dtype);
  const bool narrow = k8BitTypes.Contains(input.dtype);
  if (node.Is<LogSoftmax>()) return narrow && HasGrid(output, 1.0f / 16, range.max);
  const float step = node.As<Softmax>()->beta * input.scale();
  if (!(step > 0)) return false;
  if (narrow) return HasGrid(output, 1 / static_cast<float>(range.max - range.min + 1), range.min);
  return HasGrid(output, 0x1p-15f, 0) && step < 2;  // Larger steps overflow the table's index.
}

Softmax8::Softmax8(float beta, float input_scale)
    : to_q26(QuantizeMultiplier(std::min(double{beta} * input_scale * 0x1p26, 0x1p31 - 2))),
      radius(static_cast<int>(std::min(std::ldexp(31 * 0x1p26, -to_q26.shift), 255.0))) {
  for (int distance = 0; distance <= radius; ++distance) {
    exps[distance] = ExpOfNegativeQ31(Rescale(-distance, to_q26), kExponentBits);
  }
}

Multiplier Softmax8::Normalizer(int64_t sum, int output_bits) {
  const int excess = ExcessBits(sum);
  const Multiplier reciprocal = Reciprocal(static_cast<int32_t>(sum >> excess));
  return {reciprocal.mantissa, reciprocal.shift - excess + output_bits - 12};
}

LogSoftmax8::LogSoftmax8(float input_scale) : softmax(1, input_scale) {}

int32_t LogSoftmax8::LogOfSum(int64_t sum) {
  constexpr int32_t kLn2 = 46516320;  // In Q5.26.
  const int excess = ExcessBits(sum);
  return LogQ26(static_cast<int32_t>(sum >> excess)) + excess * kLn2;
}

int32_t LogSoftmax8::StepsBelowZero(int distance, int32_t log_of_sum) const {
  if (distance > softmax.radius) return UINT8_MAX;
  const int64_t below = int64_t{log_of_sum} - Rescale(-distance, softmax.to_q26);
  return static_cast<int32_t>(std::clamp<int64_t>((below + (1 << 21)) >> 22, 0, UINT8_MAX));
}

Softmax16::Softmax16(float beta, float input_scale)
    : to_table_(QuantizeMultiplier(input_scale * beta / (kExpTableWidth / UINT16_MAX))),
      exp_([](double x) { return std::exp(x); }, kExpTableWidth / UINT16_MAX, INT16_MAX,
           2.0 / UINT16_MAX),
      reciprocal_([](double x) { return 1 / (1 + x); }, 1.0 / UINT16_MAX, INT16_MIN,
                  2.0 / UINT16_MAX) {}

void Softmax16::Row(std::span<const int16_t> input, int16_t* output) const {
  constexpr Range<int32_t> kInt16 = {INT16_MIN, INT16_MAX};
  const int32_t largest = *std::max_element(input.begin(), input.end());
  int64_t sum = 0;
  for (size_t i = 0; i < input.size(); ++i) {
    output[i] = exp_(kInt16.Clamp(Rescale(input[i] - largest, to_table_) + INT16_MAX));
    sum += output[i];
  }
  // sum = (1 + fraction) * 2^exponent, and the table spreads the fraction over all of int16.
  const int exponent = 63 - std::countl_zero(static_cast<uint64_t>(sum));
  const auto one_plus_fraction = static_cast<int32_t>((((sum << 17) >> exponent) + 1) >> 1);
  const int64_t reciprocal = reciprocal_(kInt16.Clamp(one_plus_fraction - (1 << 16) + INT16_MIN));
  for (size_t i = 0; i < input.size(); ++i) {
    const int64_t share = (output[i] * reciprocal + (int64_t{1} << (exponent - 1))) >> exponent;
    output[i] = static_cast<int16_t>(std::clamp<int64_t>(share, 0, INT16_MAX));
  }
}

}  // namespace circlet
