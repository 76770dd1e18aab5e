// Quantized TRANSPOSE_CONV.

#include "backends/cpu/fusion/int8_chain.h"
#include "backends/cpu/gemm/cells.h"
#include "backends/cpu/gemm/wide_conv.h"
#include "backends/cpu/layers/int8_conv.h"
#include "backends/cpu/ops/quantized.h"

namespace circlet::cpu {
namespace {

// Calls `pack(source)` with the weights of the cells' convolution.
template <typename Pack>
auto PackCellWeights(const Cells& cells, const Operand& weights, const Pack& pack) {
  const ByteFormat format = FormatOf(weights);
  const AlignedArray<uint8_t> moved =
      cells.Weights(WeightBytes(weights).data(), format.zero_byte());
  return pack(FilterSource::Of(moved.data(), format, cells.columns, cells.window));
}

StepFunction ByteCellsStep(const BoundNode& node, const Cells& cells, Buffer input, Buffer output,
                           Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const Isa isa = planner.isa();
  const ConvWeights& weights = builder.Packed(node, 0, [&] {
    const WeightedOperands operands = WeightedOperandsOf(node);
    const Requantization requantization = RequantizationOf(operands);
    return PackCellWeights(cells, operands.weights, [&](const FilterSource& source) {
      return ConvWeights(isa, source, 1, ArithmeticOf(operands, requantization));
    });
  });
  std::vector<ChainLink> links(1);
  links[0].layer = std::make_unique<ConvLayer>(isa, cells.window, weights);
  return Chain(isa, std::move(links), cells.image.batches, builder.threads())
      .ToStep(input, output, builder);
}

StepFunction WideCellsStep(const BoundNode& node, const Cells& cells, Buffer input, Buffer output,
                           Planner& planner) {
  const WideWeights& weights = planner.builder().Packed(node, 0, [&] {
    const WeightedOperands operands = WeightedOperandsOf(node);
    return PackCellWeights(cells, operands.weights, [&](const FilterSource& source) {
      return WideWeights(planner.isa(), source, cells.window, 1, operands);
    });
  });
  return WideConvStep(planner.isa(), cells.window, cells.image.batches, weights, input, output,
                      planner.builder());
}

}  // namespace

Support SupportsQuantizedTransposeConv(const BoundNode& node, Isa /*isa*/) {
  if (Support support = SupportsCells(node); !support) return support;
  return SupportsPacking(WeightedOperandsOf(node));
}

void BuildQuantizedTransposeConv(const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const Cells cells(node);
  const Operand& input = WeightedOperandsOf(node).input;
  const auto make_step = Is8Bit(input) ? ByteCellsStep : WideCellsStep;
  PlanCells(node, cells, builder, [&](Buffer made) {
    return make_step(node, cells, builder.Read(input), made, planner);
  });
}

}  // namespace circlet::cpu
