#include "backends/cpu/ops/integer_map_functions.h"

#include "backends/cpu/kernels/integer_map.h"
#include "backends/cpu/machine/dispatch.h"
#include "base/memory.h"
#include "ops/math/conversion.h"
#include "ops/math/quantized_unary.h"

namespace circlet::cpu::integer {
namespace {

using enum DataType;
using general::MapCall;
using general::MapFunction;

// A table of every int16 takes 128 KiB, and pays for its making after 16 runs on this many.
constexpr Index kLeastTabulatedElements = 4096;
constexpr double kStepMapCycles = 20;

template <auto kMake>
const void* Bind(const BoundNode& node, PlanBuilder& builder) {
  return &builder.Packed(node, 0, [&] { return kMake(node); });
}

template <typename Constants>
Constants Construct(const BoundNode& node) {
  return Constants(node);
}

template <typename Constants>
MapFunction Binary(general::MapKernel kernel) {
  return {.kernel = kernel, .arity = 2, .cycles = 1.5, .bind = Bind<Construct<Constants>>};
}

MapFunction BinaryFunction(const BoundNode& node, const MapKernels& kernels) {
  const DataType type = node.Input(0).dtype;
  if (!IsQuantized(node) || node.Output().dtype != type) return {};
  if (node.Is<Prelu>()) return Binary<QuantizedPrelu>(kernels.prelu[type]);
  if (node.Is<SquaredDifference>()) {
    return Binary<QuantizedSquaredDifference>(kernels.squared_difference[type]);
  }
  if (type != kInt16) return {};
  if (node.Is<Mul>()) return Binary<QuantizedMul>(kernels.multiply);
  return node.Is<Add>() || node.Is<Sub>() ? Binary<QuantizedAdd>(kernels.add) : MapFunction{};
}

const Operand& WordsOf(const BoundNode& conversion) {
  return conversion.Is<Quantize>() ? conversion.Output() : conversion.Input(0);
}

Grid GridOf(const BoundNode& conversion) {
  return {WordsOf(conversion).scale(), WordsOf(conversion).zero_point()};
}

MapFunction ConversionFunction(const BoundNode& node, const MapKernels& kernels) {
  const Operand& words = WordsOf(node);
  if (!words.quantized() || words.per_channel() ||
      RangeOf(kInt16).Clamp(words.zero_point()) != words.zero_point()) {
    return {};
  }
  return {.kernel = node.Is<Quantize>() ? kernels.quantize : kernels.dequantize,
          .cycles = 0.5,
          .bind = Bind<GridOf>};
}

TwoSlopes SlopesOf(const BoundNode& node) { return *QuantizedSlopes(node); }

AlignedArray<int16_t> TableOf(const BoundNode& node) {
  const StepMap map = QuantizedUnary(node);
  AlignedArray<int16_t> table(1 << 16);
  for (int32_t x = INT16_MIN; x <= INT16_MAX; ++x) {
    table[x - INT16_MIN] = static_cast<int16_t>(map(x));
  }
  return table;
}

template <typename Function>
void MapWords(const MapCall& call, const Function& function) {
  const auto* in = static_cast<const int16_t*>(call.inputs[0]);
  auto* out = static_cast<int16_t*>(call.output);
#pragma GCC unroll 4
  for (Index i = call.count - 1; i >= 0; --i) out[i] = static_cast<int16_t>(function(in[i]));
}

void LookUp(const MapCall& call) {
  const int16_t* table = static_cast<const AlignedArray<int16_t>*>(call.constants)->data();
  MapWords(call, [table](Index x) { return table[x - INT16_MIN]; });
}

void Evaluate(const MapCall& call) { MapWords(call, *static_cast<const StepMap*>(call.constants)); }

MapFunction UnaryFunction(const BoundNode& node, const MapKernels& kernels) {
  const DataType from = node.Input(0).dtype, to = node.Output().dtype;
  if (from != kInt16 && to != kInt16) return {};
  if (node.Is<Dequantize>() || (node.Is<Quantize>() && from == kFloat32)) {
    return ConversionFunction(node, kernels);
  }
  if (!kQuantizedTypes.Contains(from) || !kQuantizedTypes.Contains(to)) return {};
  if (const auto slopes = QuantizedSlopes(node);
      slopes && slopes->negative.multiplier.mantissa >= 0) {
    return {.kernel = from == kInt16 ? kernels.slopes_to[to] : kernels.slopes_from[from],
            .cycles = 0.7,
            .bind = Bind<SlopesOf>};
  }
  if (from != to || !QuantizedUnary(node)) return {};
  if (node.Output().elements() < kLeastTabulatedElements) {
    return {.kernel = Evaluate, .cycles = kStepMapCycles, .bind = Bind<QuantizedUnary>};
  }
  return {.kernel = LookUp, .cycles = 2, .bind = Bind<TableOf>};
}

}  // namespace

MapFunction MapFunctionOf(const BoundNode& node, Isa isa) {
  const MapKernels& kernels = SimdKernels<MapKernels>(isa);
  return node.input_count() == 1 ? UnaryFunction(node, kernels) : BinaryFunction(node, kernels);
}

}  // namespace circlet::cpu::integer
