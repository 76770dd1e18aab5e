#include "backends/cpu/ops/map_functions.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/ops/integer_map_functions.h"
#include "ops/math/binary.h"
#include "ops/math/comparison.h"
#include "ops/math/conversion.h"
#include "ops/math/unary.h"

namespace circlet::cpu::general {
namespace {

using enum DataType;

constexpr double kScalarCycles = 1;
constexpr double kLibraryCycles = 20;

struct Row {
  std::string_view op;
  MapKernel MapKernels::*kernel;
  int arity;
  bool transcendental = false;
};

constexpr Row kFloatRows[] = {
    {Add::kName, &MapKernels::add, 2},
    {Sub::kName, &MapKernels::subtract, 2},
    {Mul::kName, &MapKernels::multiply, 2},
    {Div::kName, &MapKernels::divide, 2},
    {SquaredDifference::kName, &MapKernels::squared_difference, 2},
    {Maximum::kName, &MapKernels::maximum, 2},
    {Minimum::kName, &MapKernels::minimum, 2},
    {Prelu::kName, &MapKernels::prelu, 2},
    {Equal::kName, &MapKernels::equal, 2},
    {NotEqual::kName, &MapKernels::not_equal, 2},
    {Less::kName, &MapKernels::less, 2},
    {LessEqual::kName, &MapKernels::less_equal, 2},
    {Greater::kName, &MapKernels::greater, 2},
    {GreaterEqual::kName, &MapKernels::greater_equal, 2},
    {Abs::kName, &MapKernels::abs, 1},
    {Neg::kName, &MapKernels::negate, 1},
    {Square::kName, &MapKernels::square, 1},
    {Sign::kName, &MapKernels::sign, 1},
    {Floor::kName, &MapKernels::floor, 1},
    {Ceil::kName, &MapKernels::ceil, 1},
    {Round::kName, &MapKernels::round, 1},
    {HardSwish::kName, &MapKernels::hard_swish, 1},
    {Sqrt::kName, &MapKernels::sqrt, 1, true},
    {Rsqrt::kName, &MapKernels::rsqrt, 1, true},
    {Exp::kName, &MapKernels::exp, 1, true},
    {Log::kName, &MapKernels::log, 1, true},
    {Erf::kName, &MapKernels::erf, 1, true},
    {Elu::kName, &MapKernels::elu, 1, true},
    {Logistic::kName, &MapKernels::logistic, 1, true},
    {Sin::kName, &MapKernels::sin, 1, true},
    {Cos::kName, &MapKernels::cos, 1, true},
    {Tanh::kName, &MapKernels::tanh, 1, true},
};

template <typename Out, typename Function, typename... In>
void ScalarLoop(const MapCall& call) {
  const auto run = [&]<size_t... kInput>(std::index_sequence<kInput...>) {
    const auto inputs = call.inputs;
    auto* const out = static_cast<Out*>(call.output);
    for (Index i = 0, count = call.count; i < count; ++i) {
      out[i] = static_cast<Out>(Function{}(static_cast<const In*>(inputs[kInput])[i]...));
    }
  };
  run(std::index_sequence_for<In...>());
}

// One element at a time. Booleans are bytes, since a caller's may hold any value.
template <typename Out, typename... In, typename Function>
MapFunction Scalar(Function, double cycles = kScalarCycles) {
  return {.kernel = ScalarLoop<Out, Function, In...>, .arity = sizeof...(In), .cycles = cycles};
}

MapFunction PowerFunction(const BoundNode& node, const MapKernels& kernels) {
  const std::optional<float> exponent = ScalarOf(node.Input(1));
  if (exponent == 2.0f) return {kernels.square};
  if (exponent == 3.0f) return {kernels.cube};
  // Whole powers and square roots are left to the library, which gets the exact ones exactly.
  if (exponent && std::isfinite(*exponent) && std::fmod(*exponent, 0.5f) != 0) {
    return {kernels.power, 1, {*exponent}, 2 * kTranscendentalCycles};
  }
  return Scalar<float, float, float>([](float x, float y) { return std::pow(x, y); },
                                     kLibraryCycles);
}

MapFunction FloatFunction(const BoundNode& node, Isa isa) {
  const MapKernels& kernels = SimdKernels<MapKernels>(isa);
  for (const Row& row : kFloatRows) {
    if (row.op != node.op().name()) continue;
    MapFunction function = {kernels.*row.kernel, row.arity};
    if (row.transcendental) function.cycles = kTranscendentalCycles;
    return function;
  }
  if (node.Is<Relu>()) return ClampFunction(Relu::kRange, isa);
  if (node.Is<Relu6>()) return ClampFunction(Relu6::kRange, isa);
  if (node.Is<ReluN1To1>()) return ClampFunction(ReluN1To1::kRange, isa);
  if (node.Is<Relu0To1>()) return ClampFunction(Relu0To1::kRange, isa);
  if (const auto* op = node.As<LeakyRelu>()) return {kernels.leaky_relu, 1, {op->alpha}};
  if (const auto* op = node.As<Gelu>()) {
    return {op->approximate ? kernels.gelu_tanh : kernels.gelu, 1, {}, kTranscendentalCycles};
  }
  if (node.Is<Pow>()) return PowerFunction(node, kernels);
  return {};
}

template <typename T>
MapFunction IntegerDivision(const BoundNode& node) {
  if (!node.Is<Div>() && !node.Is<FloorDiv>() && !node.Is<FloorMod>()) return {};
  const auto divisors = node.Input(1).Values<T>();
  if (divisors.empty() || *std::min_element(divisors.begin(), divisors.end()) <= 0) return {};
  if (node.Is<Div>()) return Scalar<T, T, T>(std::divides<T>());
  if (node.Is<FloorDiv>()) return Scalar<T, T, T>([](T a, T b) { return a / b - (a % b < 0); });
  return Scalar<T, T, T>([](T a, T b) { return a % b + (a % b < 0 ? b : 0); });
}

template <typename T>
MapFunction IntegerExtreme(const BoundNode& node) {
  if (node.Is<Maximum>()) return Scalar<T, T, T>([](T a, T b) { return std::max(a, b); });
  if (node.Is<Minimum>()) return Scalar<T, T, T>([](T a, T b) { return std::min(a, b); });
  return {};
}

template <typename T>
MapFunction IntegerFunction(const BoundNode& node) {
  using U = std::make_unsigned_t<T>;  // Which wraps.
  if (ActivationOf(node) != Activation::kNone) return {};
  if (node.Is<Add>()) return Scalar<U, U, U>(std::plus<U>());
  if (node.Is<Sub>()) return Scalar<U, U, U>(std::minus<U>());
  if (node.Is<Mul>()) return Scalar<U, U, U>(std::multiplies<U>());
  if (node.Is<Equal>()) return Scalar<uint8_t, T, T>(std::equal_to<T>());
  if (node.Is<NotEqual>()) return Scalar<uint8_t, T, T>(std::not_equal_to<T>());
  if (node.Is<Less>()) return Scalar<uint8_t, T, T>(std::less<T>());
  if (node.Is<LessEqual>()) return Scalar<uint8_t, T, T>(std::less_equal<T>());
  if (node.Is<Greater>()) return Scalar<uint8_t, T, T>(std::greater<T>());
  if (node.Is<GreaterEqual>()) return Scalar<uint8_t, T, T>(std::greater_equal<T>());
  const MapFunction extreme = IntegerExtreme<T>(node);
  return extreme.kernel != nullptr ? extreme : IntegerDivision<T>(node);
}

MapFunction LogicalFunction(const BoundNode& node) {
  if (node.Is<LogicalNot>()) return Scalar<uint8_t, uint8_t>(std::logical_not<>());
  if (node.Is<LogicalAnd>()) return Scalar<uint8_t, uint8_t, uint8_t>(std::logical_and<>());
  if (node.Is<LogicalOr>()) return Scalar<uint8_t, uint8_t, uint8_t>(std::logical_or<>());
  return {};
}

template <typename T>
MapFunction SelectScalars() {
  return Scalar<T, uint8_t, T, T>([](uint8_t first, T a, T b) { return first != 0 ? a : b; });
}

MapFunction SelectFunction(DataType type, Isa isa) {
  if (ElementAlignment(type) != ElementSize(type)) return {};
  switch (ElementSize(type)) {
    case 1:
      return SelectScalars<uint8_t>();
    case 2:
      return SelectScalars<uint16_t>();
    case 4:
      return {SimdKernels<MapKernels>(isa).select, 3};
    default:
      return SelectScalars<uint64_t>();
  }
}

template <typename In, typename Read>
MapFunction CastFrom(DataType to, Read read) {
  if (to == kFloat32) return Scalar<float, In>(read);
  if (to == kInt64) return Scalar<int64_t, In>(read);
  if (to == kInt32) return Scalar<int32_t, In>(read);
  if (k8BitTypes.Contains(to)) return Scalar<uint8_t, In>(read);
  if (to == kBool) return Scalar<uint8_t, In>([](In x) { return x != 0; });
  return {};
}

float Modulus(std::array<float, 2> z) {
  const double square = double{z[0]} * z[0] + double{z[1]} * z[1];
  return std::isnan(square) ? std::hypot(z[0], z[1]) : static_cast<float>(std::sqrt(square));
}

// Saturates, and takes NaN to 0.
int32_t Truncate(float x) {
  if (std::abs(x) < 0x1p31f) return static_cast<int32_t>(x);
  return x > 0 ? INT32_MAX : x < 0 ? INT32_MIN : 0;
}

MapFunction CastFunction(DataType from, DataType to, Isa isa) {
  const MapKernels& kernels = SimdKernels<MapKernels>(isa);
  if (from == to) return {};
  if (from == kUint8 && to == kFloat32) return {kernels.from_uint8};
  if (from == kInt32 && to == kFloat32) return {kernels.from_int32};
  if (from == kUint8) return CastFrom<uint8_t>(to, std::identity());
  if (from == kInt8) return CastFrom<int8_t>(to, std::identity());
  if (from == kInt32) return CastFrom<int32_t>(to, std::identity());
  if (from == kInt64) return CastFrom<int64_t>(to, std::identity());
  if (from == kBool) return CastFrom<uint8_t>(to, [](uint8_t x) { return x != 0; });
  if (from != kFloat32 || to == kInt64) return {};
  return CastFrom<float>(to, [](float x) { return Truncate(x); });
}

}  // namespace

MapFunction MapFunctionOf(const BoundNode& node, Isa isa) {
  if (node.output_count() != 1 || node.OptionalInput(0) == nullptr) return {};
  const DataType type = node.Input(0).dtype;
  if (node.Is<Select>() || node.Is<SelectV2>()) return SelectFunction(node.Output().dtype, isa);
  if (node.Is<Cast>()) return CastFunction(type, node.Output().dtype, isa);
  if (const MapFunction quantized = integer::MapFunctionOf(node, isa); quantized.kernel)
    return quantized;
  if (type == kFloat32) return FloatFunction(node, isa);
  if (type == kInt32) return IntegerFunction<int32_t>(node);
  if (type == kInt64) return IntegerFunction<int64_t>(node);
  if (type == kInt8) return IntegerExtreme<int8_t>(node);
  if (type == kUint8) return IntegerExtreme<uint8_t>(node);
  if (type == kInt16) return IntegerExtreme<int16_t>(node);
  if (type == kComplex64 && node.Is<ComplexAbs>()) {
    return Scalar<float, std::array<float, 2>>([](auto z) { return Modulus(z); },
                                               kLibraryCycles / 2);
  }
  return type == kBool ? LogicalFunction(node) : MapFunction{};
}

MapFunction ClampFunction(Range<float> range, Isa isa) {
  return {SimdKernels<MapKernels>(isa).clamp, 1, {range.min, range.max}};
}

}  // namespace circlet::cpu::general
