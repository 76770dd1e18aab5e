// Whether a ratio of scales is formed in float or in double decides the multiplier's last bits, so
// each expression here has the precision that TFLite gives it.

#include "ops/math/quantized_unary.h"

#include "kernel_list.h"
#include "ops/math/conversion.h"
#include "ops/math/unary.h"

namespace circlet {
namespace {

// The quantization of an input or an output.
struct Grid {
  explicit Grid(const TensorType& tensor)
      : scale(tensor.scale()),
        zero_point(tensor.zero_point()),
        range(RangeOf(tensor.dtype)),
        wide(tensor.dtype == DataType::kInt16) {}

  float Real(int32_t x) const { return scale * static_cast<float>(x - zero_point); }
  ScaledOutput After(Multiplier multiplier) const { return {multiplier, zero_point, range}; }

  float scale;
  int32_t zero_point;
  Range<int32_t> range;
  bool wide;
};

StepMap ByFormula(UniqueFunction<float(float)> formula, const Grid& in, const Grid& out) {
  return [formula = std::move(formula), in, out](int32_t x) {
    return RoundToRange(formula(in.Real(x)) * (1 / out.scale), out.zero_point, out.range);
  };
}

// By the formula for 8 bits, and by interpolation for 16.
StepMap BySamples(UniqueFunction<float(float)> formula, const Grid& in, const Grid& out) {
  if (!in.wide || out.zero_point != 0) return ByFormula(std::move(formula), in, out);
  return Int16Table(formula, in.scale, in.zero_point, out.scale);
}

ScaledOutput SameValue(const Grid& in, const Grid& out) {
  return out.After(QuantizeMultiplier(in.scale / out.scale));
}

template <typename T>
auto Map(const T& op, const Grid& in, const Grid& out) {
  if constexpr (requires { T::kRange; }) {
    ScaledOutput output = SameValue(in, out);
    output.range = {QuantizeValue(T::kRange.min, out.scale, out.zero_point, out.range),
                    QuantizeValue(T::kRange.max, out.scale, out.zero_point, out.range)};
    return TwoSlopes{in.zero_point, output, output};
  } else {
    return ByFormula(op, in, out);
  }
}

[[maybe_unused]] TwoSlopes Map(const LeakyRelu& op, const Grid& in, const Grid& out) {
  return {in.zero_point, out.After(QuantizeMultiplier(in.scale * op.alpha / out.scale)),
          SameValue(in, out)};
}

[[maybe_unused]] StepMap Map(const Abs& /*op*/, const Grid& in, const Grid& out) {
  return [zero = in.zero_point, output = SameValue(in, out)](int32_t x) {
    return output(std::abs(x - zero));
  };
}

[[maybe_unused]] StepMap Map(const Exp& op, const Grid& in, const Grid& out) {
  return BySamples(op, in, out);
}

[[maybe_unused]] StepMap Map(const Gelu& op, const Grid& in, const Grid& out) {
  return BySamples(op, in, out);
}

[[maybe_unused]] StepMap Map(const Log& op, const Grid& in, const Grid& out) {
  const float lowest = out.Real(out.range.min);
  return BySamples([op, lowest](float x) { return x > 0 ? op(x) : lowest; }, in, out);
}

[[maybe_unused]] StepMap Map(const Rsqrt& op, const Grid& in, const Grid& out) {
  if (in.wide) {
    const float highest = out.Real(out.range.max);
    return BySamples([op, highest](float x) { return x > 0 ? op(x) : highest; }, in, out);
  }
  constexpr int kFractionBits = 20;
  ScaledOutput output = out.After(QuantizeMultiplier(1.0 / (std::sqrt(in.scale) * out.scale)));
  output.multiplier.shift -= kFractionBits;
  return [zero = in.zero_point, output](int32_t x) {
    if (x <= zero) return output.range.max;
    const Multiplier root = InverseSqrt(x - zero);
    return output(Rescale(1, {root.mantissa, root.shift + kFractionBits}));
  };
}

bool IsQ15(const Grid& in, const Grid& out) {
  return in.wide && in.zero_point == 0 && out.zero_point == 0 &&
         PowerOfTwoExponent(out.scale) == -15;
}

// For TanhByTable and LogisticByTable. `exact_exponent` is set if the scale counts as that power
// of two.
StepMap ByLogisticTable(int16_t (*function)(int64_t), float scale,
                        std::optional<int> exact_exponent) {
  // From a scale of 16 up, every input but 0 is beyond the table.
  double factor =
      (exact_exponent ? std::ldexp(1.0, *exact_exponent) : std::min(scale, 16.0f)) * 3 * 4096;
  int shift = 0;
  for (; factor <= INT16_MAX / 2.0 && shift <= 30; ++shift) factor *= 2;
  return [function, multiplier = static_cast<int64_t>(factor), shift](int32_t x) {
    return function((x * multiplier + (int64_t{1} << shift) / 2) >> shift);
  };
}

[[maybe_unused]] StepMap Map(const Tanh& op, const Grid& in, const Grid& out) {
  if (!IsQ15(in, out)) return ByFormula(op, in, out);
  const std::optional<int> exponent = PowerOfTwoExponent(in.scale);
  const bool by_shift = exponent && (*exponent == -12 || *exponent == -11);
  return ByLogisticTable(TanhByTable, in.scale, by_shift ? exponent : std::nullopt);
}

[[maybe_unused]] StepMap Map(const Logistic& op, const Grid& in, const Grid& out) {
  if (!IsQ15(in, out)) return ByFormula(op, in, out);
  const std::optional<int> exponent = PowerOfTwoExponent(in.scale);
  return ByLogisticTable(LogisticByTable, in.scale, exponent == -12 ? exponent : std::nullopt);
}

int16_t ShortMantissa(Multiplier multiplier) {
  return static_cast<int16_t>(std::min(RoundingShiftRight(multiplier.mantissa, 16), INT16_MAX));
}

// relu6(x + 3) / 6 in Q0.15. `to_thirds` takes x to x / 3 in Q0.15, which saturates at the corners.
int32_t HardSigmoid(int16_t x, Multiplier to_thirds) {
  const int left = std::max(to_thirds.shift, 0);
  const int after = std::min(left, 1);  // Kept for last, so that only it can saturate the result.
  const int16_t product =
      DoublingHighMul16(SaturatingShiftLeft(x, left - after), ShortMantissa(to_thirds));
  return (RoundingShiftRight(SaturatingShiftLeft(product, after), left - to_thirds.shift) +
          (1 << 15)) >>
         1;
}

[[maybe_unused]] StepMap Map(const HardSwish& op, const Grid& in, const Grid& out) {
  constexpr int kFine = 128;  // 8-bit inputs are spread over 16 bits.
  const float fine_scale = in.scale / kFine;
  const ScaledOutput output = out.After(QuantizeMultiplier(fine_scale / out.scale));
  if (in.wide || output.multiplier.shift > 0) return ByFormula(op, in, out);
  const Multiplier to_thirds = QuantizeMultiplier(fine_scale / (3.0f / 32768));
  return [zero = in.zero_point, to_thirds, output](int32_t x) {
    const auto fine = static_cast<int16_t>((x - zero) * kFine);
    const int32_t scaled = DoublingHighMul16(fine, ShortMantissa(output.multiplier));
    const int32_t product = HardSigmoid(fine, to_thirds) * scaled / (1 << 15);
    return output.Store(RoundingShiftRight(product, -output.multiplier.shift));
  };
}

template <typename T, typename Result>
void MapIfItIs(const BoundNode& node, Result& map) {
  if constexpr (IsBuilt(T::kName)) {
    if (!node.Is<T>()) return;
    RequirePerTensor(node.Output(), "output");
    map = Map(*node.As<T>(), Grid(node.Input(0)), Grid(node.Output()));
  }
}

template <typename Result, typename... Ops>
Result MapOfAny(const BoundNode& node) {
  const Operand* input = node.OptionalInput(0);
  if (input == nullptr || !input->quantized() || !kQuantizedTypes.Contains(input->dtype)) return {};
  Result map;
  (MapIfItIs<Ops>(node, map), ...);
  return map;
}

}  // namespace

std::optional<TwoSlopes> QuantizedSlopes(const BoundNode& node) {
  if (node.Is<Quantize>() && node.Input(0).quantized() &&
      node.Input(0).dtype != DataType::kFloat32) {
    const ScaledOutput output =
        Grid(node.Output()).After(RequantizeMultiplier(node.Input(0), node.Output()));
    return TwoSlopes{node.Input(0).zero_point(), output, output};
  }
  return MapOfAny<std::optional<TwoSlopes>, Relu, Relu6, ReluN1To1, Relu0To1, LeakyRelu>(node);
}

StepMap QuantizedUnary(const BoundNode& node) {
  if (const std::optional<TwoSlopes> slopes = QuantizedSlopes(node)) return *slopes;
  return MapOfAny<StepMap, Abs, Neg, Square, Sign, Floor, Ceil, Round, Sqrt, Rsqrt, Exp, Log, Sin,
                  Cos, Erf, Elu, Logistic, Tanh, HardSwish, Gelu>(node);
}

ByteTable Tabulate(const StepMap& map, DataType input) {
  ByteTable table{};
  const Range<int32_t> range = RangeOf(input);
  for (int32_t x = range.min; x <= range.max; ++x) {
    table[static_cast<uint8_t>(x)] = static_cast<uint8_t>(map(x));
  }
  return table;
}

}  // namespace circlet
