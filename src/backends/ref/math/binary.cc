#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/ref/dispatch.h"
#include "backends/ref/math/arithmetic.h"
#include "backends/ref/math/elementwise.h"
#include "backends/ref/registry.h"
#include "base/half.h"
#include "ops/math/quantized_binary.h"

namespace circlet::ref {
namespace {

template <typename T>
constexpr int kBits = sizeof(T) * 8;

constexpr auto kDivide = []<typename T>(T a, T b) -> T {
  if constexpr (std::is_integral_v<T>) {
    RequireValue(b != 0, "division by zero");
    if (std::is_signed_v<T> && b == T(-1)) return kMinus(T{0}, a);  // The lowest value would trap.
  }
  return a / b;
};

constexpr auto kFloorMod = []<typename T>(T a, T b) -> T {
  T remainder;
  if constexpr (std::is_integral_v<T>) {
    remainder = kMinus(a, kTimes(kDivide(a, b), b));
  } else {
    remainder = std::fmod(a, b);
  }
  return remainder != 0 && (remainder > 0) != (b > 0) ? remainder + b : remainder;
};

constexpr auto kFloorDiv = []<typename T>(T a, T b) -> T {
  if constexpr (std::is_integral_v<T>) {
    const T quotient = kDivide(a, b);
    return kTimes(quotient, b) != a && (a > 0) != (b > 0) ? quotient - 1 : quotient;
  } else {
    return static_cast<T>(std::floor(double{a} / b));
  }
};

constexpr auto kPower = []<typename T>(T base, T exponent) -> T {
  if constexpr (std::is_integral_v<T>) {
    RequireValue(exponent >= 0, "the integer exponent {} is negative", exponent);
    T result = 1;
    for (; exponent > 0; exponent /= 2, base = kTimes(base, base)) {
      if (exponent % 2 != 0) result = kTimes(result, base);
    }
    return result;
  } else {
    return std::pow(base, exponent);
  }
};

constexpr auto kSquaredDifference = []<typename T>(T a, T b) {
  return kTimes(kMinus(a, b), kMinus(a, b));
};
constexpr auto kAngle = []<typename T>(T y, T x) { return std::atan2(y, x); };
constexpr auto kAnd = []<typename T>(T a, T b) { return a & b; };
constexpr auto kXor = []<typename T>(T a, T b) { return a ^ b; };
constexpr auto kBoth = [](uint8_t a, uint8_t b) { return a != 0 && b != 0; };
constexpr auto kEither = [](uint8_t a, uint8_t b) { return a != 0 || b != 0; };
constexpr auto kShiftRight = []<typename T>(T a, T count) {
  return a >> std::clamp<T>(count, 0, kBits<T> - 1);
};
constexpr auto kShiftLeft = []<typename T>(T a, T count) {
  return count < kBits<T> ? uint64_t{a} << count : 0;
};

template <const auto& kFunction, typename... Ts>
void BuildFor(const BoundNode& node, PlanBuilder& builder) {
  Dispatch<Ts...>(node.Input(0).dtype,
                  [&]<typename T>(T) { Combine<T>(node, builder, kFunction); });
}

template <const auto& kFunction>
void BuildPlain(const BoundNode& node, PlanBuilder& builder) {
  BuildFor<kFunction, float, int8_t, uint8_t, int16_t, int32_t, int64_t>(node, builder);
}

// For functions of integers that do not look at the sign.
template <const auto& kFunction>
void BuildBits(const BoundNode& node, PlanBuilder& builder) {
  switch (ElementSize(node.Input(0).dtype)) {
    case 1:
      return Combine<uint8_t>(node, builder, kFunction);
    case 2:
      return Combine<uint16_t>(node, builder, kFunction);
    case 4:
      return Combine<uint32_t>(node, builder, kFunction);
    default:
      return Combine<uint64_t>(node, builder, kFunction);
  }
}

template <const auto& kFunction>
void BuildIntegers(const BoundNode& node, PlanBuilder& builder) {
  BuildFor<kFunction, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t>(
      node, builder);
}

template <typename Quantized>
void BuildQuantized(const BoundNode& node, PlanBuilder& builder) {
  Dispatch<int8_t, uint8_t, int16_t>(
      node.Input(0).dtype, [&]<typename T>(T) { Combine<T>(node, builder, Quantized(node)); });
}

template <typename T>
Range<T> PlainRange(Activation activation) {
  const Range<float> range = FloatRange(activation);
  if constexpr (std::is_integral_v<T>) {
    constexpr Range<T> kLimits = {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
    return {range.min > static_cast<float>(kLimits.min) ? static_cast<T>(range.min) : kLimits.min,
            std::isfinite(range.max) ? static_cast<T>(range.max) : kLimits.max};
  } else {
    return range;
  }
}

template <typename Op, const auto& kFunction, typename Quantized, typename... MoreTypes>
void BuildArithmetic(const Op& op, const BoundNode& node, PlanBuilder& builder) {
  if (IsQuantized(node)) return BuildQuantized<Quantized>(node, builder);
  Dispatch<float, int8_t, uint8_t, int16_t, int32_t, int64_t, MoreTypes...>(
      node.Input(0).dtype, [&]<typename T>(T) {
        Combine<T>(node, builder, [range = PlainRange<T>(op.activation)](T a, T b) {
          return range.Clamp(kFunction(a, b));
        });
      });
}

struct Complex {
  float real;
  float imag;
};

void BuildMul(const Mul& op, const BoundNode& node, PlanBuilder& builder) {
  if (node.Input(0).dtype == DataType::kComplex64) {
    Combine<Complex>(node, builder, [](Complex a, Complex b) {
      return Complex{a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
    });
  } else if (node.Input(0).dtype != node.Output().dtype) {
    Combine<int16_t, uint8_t>(node, builder, QuantizedMul(node));  // The low byte serves int8 too.
  } else {
    BuildArithmetic<Mul, kTimes, QuantizedMul, uint32_t>(op, node, builder);
  }
}

void BuildSquaredDifference(const BoundNode& node, PlanBuilder& builder) {
  if (IsQuantized(node)) return BuildQuantized<QuantizedSquaredDifference>(node, builder);
  BuildPlain<kSquaredDifference>(node, builder);
}

void BuildPrelu(const BoundNode& node, PlanBuilder& builder) {
  if (IsQuantized(node)) return BuildQuantized<QuantizedPrelu>(node, builder);
  Combine<float>(node, builder, [](float x, float alpha) { return x >= 0 ? x : x * alpha; });
}

template <const auto& kFunction, KernelBuilder kBuildIntegers, const auto& kLogic>
void BuildStablehlo(const BoundNode& node, PlanBuilder& builder) {
  const DataType type = node.Input(0).dtype;
  if (type == DataType::kBool) return BuildFor<kLogic, uint8_t>(node, builder);
  if (kIntegerTypes.Contains(type)) return kBuildIntegers(node, builder);
  if (type != DataType::kFloat16) return BuildFor<kFunction, float, double>(node, builder);
  Combine<uint16_t>(node, builder, [](uint16_t a, uint16_t b) {
    return FloatToHalf(kFunction(HalfToFloat(a), HalfToFloat(b)));
  });
}

void BuildStablehloAnd(const BoundNode& node, PlanBuilder& builder) {
  if (node.Input(0).dtype == DataType::kBool) return BuildFor<kBoth, uint8_t>(node, builder);
  BuildBits<kAnd>(node, builder);
}

void BuildAddN(const BoundNode& node, PlanBuilder& builder) {
  std::vector<Buffer> inputs;
  for (int i = 0; i < node.input_count(); ++i) inputs.push_back(builder.Read(node.Input(i)));
  const Buffer output = builder.Write(node.Output());
  AllowOverwriting(node, 0, inputs[0], output, builder);
  Dispatch<float, int32_t, int64_t>(node.Input(0).dtype, [&]<typename T>(T) {
    builder.AddStep(node, [inputs, output, count = node.Output().elements()](StepContext&) {
      for (int64_t i = 0; i < count; ++i) {
        T sum = 0;
        for (const Buffer& input : inputs) sum = kPlus(sum, input.data<T>()[i]);
        output.data<T>()[i] = sum;
      }
    });
  });
}

}  // namespace

void RegisterBinaryKernels(KernelRegistry& registry) {
  registry.Add<Add, BuildArithmetic<Add, kPlus, QuantizedAdd>>(Add::kTypes);
  registry.Add<Sub, BuildArithmetic<Sub, kMinus, QuantizedAdd>>(Sub::kTypes);
  registry.Add<Mul, BuildMul>(Mul::kTypes);
  registry.Add<Div, BuildArithmetic<Div, kDivide, QuantizedDiv>>(Div::kTypes);
  registry.Add<SquaredDifference, BuildSquaredDifference>(SquaredDifference::kTypes);
  registry.Add<Prelu, BuildPrelu>(Prelu::kTypes);
  registry.Add<Maximum, BuildPlain<kLarger>>(Maximum::kTypes);
  registry.Add<Minimum, BuildPlain<kSmaller>>(Minimum::kTypes);
  registry.Add<FloorDiv, BuildPlain<kFloorDiv>>(FloorDiv::kTypes);
  registry.Add<FloorMod, BuildPlain<kFloorMod>>(FloorMod::kTypes);
  registry.Add<Pow, BuildFor<kPower, float, int32_t>>(Pow::kTypes);
  registry.Add<Atan2, BuildFor<kAngle, float, double>>(Atan2::kTypes);
  registry.Add<BitwiseXor, BuildBits<kXor>>(BitwiseXor::kTypes);
  registry.Add<RightShift, BuildIntegers<kShiftRight>>(RightShift::kTypes);
  registry.Add<LogicalAnd, BuildFor<kBoth, uint8_t>>(LogicalAnd::kTypes);
  registry.Add<LogicalOr, BuildFor<kEither, uint8_t>>(LogicalOr::kTypes);
  registry.Add<AddN, BuildAddN>(AddN::kTypes);
  registry.Add<AddV2, BuildFor<kPlus, float, int32_t, int64_t>>(AddV2::kTypes);
  registry.Add<StablehloAdd, BuildStablehlo<kPlus, BuildBits<kPlus>, kEither>>(
      StablehloAdd::kTypes);
  registry.Add<StablehloMultiply, BuildStablehlo<kTimes, BuildBits<kTimes>, kBoth>>(
      StablehloMultiply::kTypes);
  registry.Add<StablehloMaximum, BuildStablehlo<kLarger, BuildIntegers<kLarger>, kEither>>(
      StablehloMaximum::kTypes);
  registry.Add<StablehloMinimum, BuildStablehlo<kSmaller, BuildIntegers<kSmaller>, kBoth>>(
      StablehloMinimum::kTypes);
  registry.Add<StablehloAnd, BuildStablehloAnd>(StablehloAnd::kTypes);
  registry.Add<StablehloShiftLeft, BuildBits<kShiftLeft>>(StablehloShiftLeft::kTypes);
}

}  // namespace circlet::ref
