#include "ops/math/unary.h"

#include "backends/ref/dispatch.h"
#include "backends/ref/math/arithmetic.h"
#include "backends/ref/math/elementwise.h"
#include "backends/ref/registry.h"
#include "ops/math/quantized_unary.h"

namespace circlet::ref {
namespace {

void BuildQuantized(const BoundNode& node, PlanBuilder& builder) {
  const DataType type = node.Input(0).dtype;
  if (type == DataType::kInt16) return Map<int16_t>(node, builder, QuantizedUnary(node));
  Map<uint8_t>(node, builder,
               [table = Tabulate(QuantizedUnary(node), type)](uint8_t x) { return table[x]; });
}

template <typename Op>
void BuildReal(const Op& op, const BoundNode& node, PlanBuilder& builder) {
  if (node.Input(0).dtype != DataType::kFloat32) return BuildQuantized(node, builder);
  Map<float>(node, builder, op);
}

constexpr auto kNegate = []<typename T>(T x) { return kTimes(x, static_cast<T>(-1)); };
constexpr auto kMagnitude = []<typename T>(T x) { return x > 0 ? x : kMinus(T{0}, x); };
constexpr auto kSquare = []<typename T>(T x) { return kTimes(x, x); };
constexpr auto kSignum = []<typename T>(T x) { return (x > 0) - (T{0} > x); };

// kPlain is the operator's function for float64 and for integers without a scale.
template <typename Op, const auto& kPlain>
void BuildNumber(const Op& op, const BoundNode& node, PlanBuilder& builder) {
  const Operand& input = node.Input(0);
  if (input.dtype == DataType::kFloat32 ||
      (input.quantized() && kQuantizedTypes.Contains(input.dtype))) {
    return BuildReal(op, node, builder);
  }
  Dispatch<double, int8_t, int16_t, int32_t, int64_t>(
      input.dtype, [&]<typename T>(T) { Map<T>(node, builder, kPlain); });
}

void BuildLogicalNot(const BoundNode& node, PlanBuilder& builder) {
  Map<uint8_t>(node, builder, [](uint8_t x) { return x == 0; });
}

constexpr auto kReal = [](auto z) { return z[0]; };
constexpr auto kImaginary = [](auto z) { return z[1]; };
constexpr auto kModulus = [](auto z) { return std::hypot(z[0], z[1]); };

template <const auto& kPart>
void BuildComplexPart(const BoundNode& node, PlanBuilder& builder) {
  Dispatch<float, double>(node.Output().dtype,
                          [&]<typename T>(T) { Map<std::array<T, 2>, T>(node, builder, kPart); });
}

template <typename... Ops>
void AddRealFunctions(KernelRegistry& registry) {
  (registry.Add<Ops, BuildReal<Ops>>(Ops::kTypes), ...);
}

}  // namespace

void RegisterUnaryKernels(KernelRegistry& registry) {
  AddRealFunctions<Floor, Ceil, Round, Sqrt, Rsqrt, Exp, Log, Sin, Cos, Erf>(registry);
  AddRealFunctions<Relu, Relu6, ReluN1To1, Relu0To1, LeakyRelu, Elu, Logistic, Tanh, HardSwish,
                   Gelu>(registry);
  registry.Add<Abs, BuildNumber<Abs, kMagnitude>>(Abs::kTypes);
  registry.Add<Neg, BuildNumber<Neg, kNegate>>(Neg::kTypes);
  registry.Add<Square, BuildNumber<Square, kSquare>>(Square::kTypes);
  registry.Add<Sign, BuildNumber<Sign, kSignum>>(Sign::kTypes);
  registry.Add<LogicalNot, BuildLogicalNot>(LogicalNot::kTypes);
  registry.Add<RealPart, BuildComplexPart<kReal>>(RealPart::kTypes);
  registry.Add<ImagPart, BuildComplexPart<kImaginary>>(ImagPart::kTypes);
  registry.Add<ComplexAbs, BuildComplexPart<kModulus>>(ComplexAbs::kTypes);
}

}  // namespace circlet::ref
