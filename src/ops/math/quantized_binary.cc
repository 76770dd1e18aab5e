// Whether a ratio of scales is formed in float or in double decides the multiplier's last bits, so
// each expression here has the precision that TFLite gives it.

#include "ops/math/quantized_binary.h"

#include <bit>
#include <cmath>

#include "ops/math/fixed_math.h"

namespace circlet {
namespace {

struct Operands {
  const Operand& a;
  const Operand& b;
  const Operand& output;
};

const Operand& Checked(const Operand& operand, std::string_view role) {
  RequirePerTensor(operand, role);
  RequireSupported(operand.dtype != DataType::kInt16 || operand.zero_point() == 0,
                   "the {} is int16 with zero point {}; expected 0", role, operand.zero_point());
  return operand;
}

Operands OperandsOf(const BoundNode& node) {
  return {Checked(node.Input(0), "first input"), Checked(node.Input(1), "second input"),
          Checked(node.Output(), "output")};
}

// Exact for values below 2^30 in magnitude, apart from the shift's rounding.
constexpr Multiplier PowerOfTwo(int exponent) { return {INT32_MAX, exponent}; }

ScaledInput InUnitsOf(double unit, const Operand& input, int left_shift) {
  return {input.zero_point(), left_shift, QuantizeMultiplier(input.scale() / unit)};
}

// Twice the larger scale, so that a sum or a difference cannot overflow.
double CommonUnit(const Operand& a, const Operand& b) {
  return 2.0 * std::max(a.scale(), b.scale());
}

ScaledOutput OutputOf(const Operand& output, Multiplier multiplier,
                      Activation activation = Activation::kNone) {
  return {multiplier, output.zero_point(), QuantizedRange(activation, output)};
}

struct Shifts {
  int a;
  int b;
};

// If one input has the output's scale and the other a finer one, all being powers of two.
std::optional<Shifts> ShiftsToOutput(const Operands& in) {
  const std::optional<int> a = PowerOfTwoExponent(in.a.scale());
  const std::optional<int> b = PowerOfTwoExponent(in.b.scale());
  const std::optional<int> output = PowerOfTwoExponent(in.output.scale());
  if (!a || !b || !output || std::max(*a, *b) != *output) return std::nullopt;
  return Shifts{std::max(*a - *output, -31), std::max(*b - *output, -31)};
}

}  // namespace

QuantizedAdd::QuantizedAdd(const BoundNode& node) : subtract(node.Is<Sub>()) {
  const Operands in = OperandsOf(node);
  const Activation activation = subtract ? node.As<Sub>()->activation : node.As<Add>()->activation;
  const bool may_shift =
      subtract ? node.As<Sub>()->pot_scale_int16 : node.As<Add>()->pot_scale_int16;
  const bool wide = in.a.dtype == DataType::kInt16;
  if (const auto shifts = wide && may_shift ? ShiftsToOutput(in) : std::nullopt) {
    a = {.multiplier = PowerOfTwo(shifts->a)};
    b = {.multiplier = PowerOfTwo(shifts->b)};
    output = OutputOf(in.output, PowerOfTwo(0), activation);
    return;
  }
  const int left_shift = wide ? 15 : 20;
  const double unit = CommonUnit(in.a, in.b);
  a = InUnitsOf(unit, in.a, left_shift);
  b = InUnitsOf(unit, in.b, left_shift);
  const double ratio = unit / std::ldexp(double{in.output.scale()}, left_shift);
  output = OutputOf(in.output, QuantizeMultiplier(ratio), activation);
  RequireSupported(output.multiplier.shift <= 0,
                   "the output's scale {} is too small for inputs with scales {} and {}",
                   in.output.scale(), in.a.scale(), in.b.scale());
}

QuantizedMul::QuantizedMul(const BoundNode& node) {
  const Operands in = OperandsOf(node);
  a_zero_point = in.a.zero_point();
  b_zero_point = in.b.zero_point();
  const float ratio = in.a.scale() * in.b.scale() / in.output.scale();
  // Q0.15 times Q0.15 into Q0.7 is rounded to Q0.15 first.
  const bool narrows_fractions = in.output.dtype != in.a.dtype && ratio == 0x1p-23f;
  output =
      OutputOf(in.output, narrows_fractions ? Multiplier{1 << 16, -8} : QuantizeMultiplier(ratio),
               node.As<Mul>()->activation);
}

QuantizedDiv::QuantizedDiv(const BoundNode& node) {
  const Operands in = OperandsOf(node);
  a_zero_point = in.a.zero_point();
  b_zero_point = in.b.zero_point();
  output =
      OutputOf(in.output, QuantizeMultiplier(in.a.scale() / (in.b.scale() * in.output.scale())),
               node.As<Div>()->activation);
}

int32_t QuantizedDiv::operator()(int32_t x, int32_t y) const {
  const int32_t divisor = y - b_zero_point;
  RequireValue(divisor != 0, "division by zero");
  const int32_t dividend = divisor < 0 ? a_zero_point - x : x - a_zero_point;
  if (dividend == 0) return output.Store(0);
  const Multiplier reciprocal = Reciprocal(std::abs(divisor));
  const int headroom =
      std::countl_zero(static_cast<uint32_t>(dividend < 0 ? ~dividend : dividend)) - 1;
  const int32_t quotient = DoublingHighMul(dividend << headroom, reciprocal.mantissa);
  // A quotient that needs a left shift is far outside the output's range already.
  const int shift = std::clamp(output.multiplier.shift + reciprocal.shift - headroom, -62, 0);
  return output.Store(Rescale(quotient, {output.multiplier.mantissa, shift}));
}

QuantizedSquaredDifference::QuantizedSquaredDifference(const BoundNode& node) {
  const Operands in = OperandsOf(node);
  const int left_shift = in.a.dtype == DataType::kInt16 ? 0 : 7;  // The square must fit 31 bits.
  const double unit = CommonUnit(in.a, in.b);
  a = InUnitsOf(unit, in.a, left_shift);
  b = InUnitsOf(unit, in.b, left_shift);
  const double ratio = unit * unit / std::ldexp(double{in.output.scale()}, 2 * left_shift);
  output = OutputOf(in.output, QuantizeMultiplier(ratio));
}

QuantizedPrelu::QuantizedPrelu(const BoundNode& node) {
  const Operands in = OperandsOf(node);
  zero_point = in.a.zero_point();
  alpha_zero_point = in.b.zero_point();
  positive = OutputOf(in.output, QuantizeMultiplier(in.a.scale() / in.output.scale()));
  negative =
      OutputOf(in.output, QuantizeMultiplier(in.a.scale() * in.b.scale() / in.output.scale()));
}

QuantizedComparison::QuantizedComparison(const BoundNode& node) {
  const Operand& x = node.Input(0);
  const Operand& y = node.Input(1);
  if (!x.quantized() || !y.quantized()) {
    a = b = {.multiplier = PowerOfTwo(0)};
    return;
  }
  RequirePerTensor(x, "first input");
  RequirePerTensor(y, "second input");
  // TFLite compares 8-bit values as reals rounded to 1/256. That tells neighbours apart, and does
  // not overflow, only for these scales.
  const auto suits = [](float scale) { return scale >= 1.0f / 256 && scale < 1; };
  const bool as_reals = k8BitTypes.Contains(x.dtype) && suits(x.scale()) && suits(y.scale());
  const double unit = as_reals ? 1 : CommonUnit(x, y);
  a = InUnitsOf(unit, x, as_reals ? 8 : 15);
  b = InUnitsOf(unit, y, as_reals ? 8 : 15);
}

}  // namespace circlet
