#include "backends/cpu/layers/int8_layer.h"

#include "backends/cpu/gemm/operands.h"
#include "backends/cpu/layers/copy_stage.h"
#include "backends/cpu/layers/int16_window.h"
#include "backends/cpu/layers/int8_conv.h"
#include "backends/cpu/layers/int8_depthwise.h"
#include "backends/cpu/layers/int8_pool.h"
#include "backends/cpu/layers/quantized_resize.h"
#include "kernel_list.h"
#include "ops/nn/conv.h"
#include "ops/nn/matmul.h"
#include "ops/nn/pool.h"

namespace circlet::cpu {
namespace {

// Packs with `pack(weights, arithmetic)`, once for each variant.
template <typename Pack>
const auto& PackLayer(const Layer& layer, Planner& planner, uint64_t variant, const Pack& pack) {
  variant = variant << 2 | layer.flipped_input << 1 | layer.flipped_output;
  return planner.builder().Packed(*layer.head, variant, [&] {
    const WeightedOperands operands = WeightedOperandsOf(*layer.head);
    const Requantization requantization = RequantizationOf(operands);
    LayerArithmetic arithmetic = ArithmeticOf(operands, requantization);
    if (layer.flipped_input) arithmetic.input = arithmetic.input.Flipped();
    if (layer.flipped_output) arithmetic.output = arithmetic.output.Flipped();
    return pack(WeightBytes(operands.weights).data(), arithmetic);
  });
}

Stages DepthwiseStages(const Layer& layer, Planner& planner) {
  const Isa isa = planner.isa();
  if (!Is8Bit(*layer.input)) return {MakeWordDepthwiseStage(isa, layer, planner.builder())};
  Geometry geometry = layer.geometry;
  const Index multiplier = geometry.output.channels / geometry.input.channels;
  StagePtr repeat = multiplier > 1 ? MakeRepeatStage(isa, 1, geometry.input, multiplier) : nullptr;
  geometry.input.channels = geometry.output.channels;
  const ImageWindow window = {geometry.y, geometry.x, geometry.output.channels};
  const DepthwiseLayout layout(isa, window);
  const auto& weights = PackLayer(
      layer, planner, layout.Key(), [&](const uint8_t* data, const LayerArithmetic& arithmetic) {
        return DepthwiseWeights(layout, window, data, FormatOf(*layer.filter), arithmetic);
      });
  return {.main = std::make_unique<ByteDepthwiseStage>(isa, geometry, weights, layer.byte_tail),
          .before = std::move(repeat)};
}

StagePtr ConvStage(const Layer& layer, const Geometry& geometry, Planner& planner) {
  const FilterKey key =
      FilterKeyOf(*layer.head, planner.isa(),
                  {geometry.y, geometry.x, geometry.input.channels / layer.groups}, layer.groups);
  return Is8Bit(*layer.input) ? MakeByteConvStage(layer, geometry, key, planner.builder())
                              : MakeWordConvStage(layer, geometry, key, planner.builder());
}

Stages TransposeConvStages(const Layer& layer, Planner& planner) {
  const auto phases = PhasesOf(layer.geometry);
  return {.main = ConvStage(layer, phases.conv, planner),
          .after = MakeSpreadStage(planner.isa(), layer.element_bytes(), phases.spread)};
}

}  // namespace

Support SupportsQuantizedLayer(const BoundNode& node, Isa /*isa*/) {
  if (node.Is<TransposeConv>()) {
    if (Support support = SupportsPhases(node); !support) return support;
  }
  const auto* connected = node.As<FullyConnected>();
  if (connected != nullptr && connected->weights_format != FullyConnected::Format::kDefault) {
    return Support::No("the weights are shuffled");
  }
  if (const auto* product = node.As<BatchMatMul>()) {
    const MatrixSizes sizes = product->Sizes(node);
    if (product->adj_x || node.Input(1).elements() != sizes.depth * sizes.columns) {
      return Support::No("it is not a product of rows by one matrix");
    }
  }
  if (!node.Is<MaxPool2D>() && !node.Is<AveragePool2D>()) {
    if (Support support = SupportsPacking(WeightedOperandsOf(node)); !support) return support;
  }
  return DescribeLayer(node) ? Support::Yes() : Support::No("the window is too large");
}

bool WritesBetweenChannels(const Layer& layer, Isa isa) {
  // A tail goes a pixel at a time there, and would leave too many lanes idle.
  const Index channels = layer.geometry.output.channels;
  if (!layer.byte_tail.empty() && 4 * channels < 3 * RoundUp(channels, VectorBytes(isa)))
    return false;
  return layer.kind == Layer::kConv || layer.kind == Layer::kTransposeConv ||
         layer.kind == Layer::kNearest || layer.kind == Layer::kSlice || layer.kind == Layer::kMap;
}

Stages MakeQuantizedStages(const Layer& layer, Planner& planner) {
  const Isa isa = planner.isa();
  const Geometry& geometry = layer.geometry;
  if constexpr (IsBuilt(DepthwiseConv2D::kName)) {
    if (layer.kind == Layer::kDepthwise) return DepthwiseStages(layer, planner);
  }
  if constexpr (IsBuilt(TransposeConv::kName)) {
    if (layer.kind == Layer::kTransposeConv) return TransposeConvStages(layer, planner);
  }
  if constexpr (IsBuilt(ResizeBilinear::kName)) {
    if (layer.kind == Layer::kResize)
      return {MakeQuantizedResizeStage(isa, geometry, *layer.head, layer.byte_tail)};
  }
  if (layer.kind == Layer::kConv) return {ConvStage(layer, geometry, planner)};
  if (layer.kind == Layer::kMean) return {MakeByteMeanStage(isa, geometry.input, *layer.head)};
  if (layer.kind != Layer::kMap) {
    return {Is8Bit(*layer.input) ? MakeBytePoolStage(isa, geometry, *layer.head, layer.byte_tail)
                                 : MakeWordPoolStage(isa, layer)};
  }
  if (layer.byte_tail.empty()) return {MakeCopyStage(isa, layer.element_bytes(), geometry)};
  return {MakeByteMapStage(isa, geometry.input, layer.byte_tail)};
}

}  // namespace circlet::cpu
