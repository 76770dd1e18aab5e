#include "backends/cpu/fusion/int8_layers.h"

#include "backends/cpu/gemm/operands.h"
#include "backends/cpu/layers/int8_conv.h"
#include "backends/cpu/layers/int8_depthwise.h"
#include "backends/cpu/layers/int8_pool.h"
#include "ops/nn/conv.h"
#include "ops/nn/matmul.h"
#include "ops/nn/pool.h"
#include "ops/tensor/pad.h"

namespace circlet::cpu {
namespace {

Range<int32_t> PoolRange(const BoundNode& node) {
  const auto* max = node.As<MaxPool2D>();
  return QuantizedRange(max ? max->activation : node.As<AveragePool2D>()->activation,
                        node.Output());
}

ImageWindow Padded(ImageWindow window, const BoundNode* pad) {
  if (pad == nullptr) return window;
  const PadAmounts amounts = ResolvePadAmounts(*pad);
  window.y.input = pad->Input(0).shape[1];
  window.y.pad_before += amounts.before[1];
  window.x.input = pad->Input(0).shape[2];
  window.x.pad_before += amounts.before[2];
  return window;
}

// Hands a part of an axis's stride to the layer before, and takes on that of the layers after.
void Resample(Slide& slide, Index input_step, Index output_step) {
  slide.stride = slide.stride * output_step / input_step;
  slide.input = DivideUp(slide.input, input_step);
  slide.output = DivideUp(slide.output, output_step);
}

BatchedLayer MakePool(const LayerNode& layer, Isa isa) {
  const BoundNode& node = *layer.node;
  const WindowGeometry geometry = GeometryOf(node);
  ImageWindow window = Padded(ImageWindow::Of(geometry), layer.pad);
  window.channels = geometry.input_channels;
  const auto kind = node.Is<MaxPool2D>() ? PoolLayer::Kind::kMax : PoolLayer::Kind::kAverage;
  return {std::make_unique<PoolLayer>(isa, kind, window, FormatOf(node.Input(0)).is_signed,
                                      ByteRangeOf(0, PoolRange(node))),
          geometry.batches};
}

// Packs with `pack(weights, arithmetic)`, once for each variant.
template <typename Pack>
const auto& PackLayer(const LayerNode& layer, Planner& planner, uint64_t variant,
                      const Pack& pack) {
  variant = variant << 2 | layer.flipped_input << 1 | layer.flipped_output;
  return planner.builder().Packed(*layer.node, variant, [&] {
    const WeightedOperands operands = WeightedOperandsOf(*layer.node);
    const Requantization requantization = RequantizationOf(operands);
    LayerArithmetic arithmetic = ArithmeticOf(operands, requantization);
    if (layer.flipped_input) arithmetic.input = arithmetic.input.Flipped();
    if (layer.flipped_output) arithmetic.output = arithmetic.output.Flipped();
    return pack(WeightBytes(operands.weights).data(), arithmetic);
  });
}

std::unique_ptr<RowLayer> MakeDepthwise(const LayerNode& layer, const ImageWindow& window,
                                        Planner& planner) {
  const Isa isa = planner.isa();
  const auto& weights = PackLayer(
      layer, planner, DepthwiseMerging(isa, window),
      [&](const uint8_t* data, const LayerArithmetic& arithmetic) {
        return DepthwiseWeights(isa, window, data, FormatOf(layer.node->Input(1)), arithmetic);
      });
  return std::make_unique<DepthwiseLayer>(isa, window, weights);
}

std::unique_ptr<RowLayer> MakeConv(const LayerNode& layer, const ImageWindow& window, Index groups,
                                   Planner& planner) {
  const Isa isa = planner.isa();
  const auto& weights = PackLayer(layer, planner, groups,
                                  [&](const uint8_t* data, const LayerArithmetic& arithmetic) {
                                    FilterSource source = FilterSourceOf(*layer.node, window, data);
                                    source.signed_input = arithmetic.input.is_signed;
                                    return ConvWeights(isa, source, groups, arithmetic);
                                  });
  return std::make_unique<ConvLayer>(isa, window, weights);
}

}  // namespace

bool HasWeights(const BoundNode& layer) {
  return layer.Is<Conv2D>() || layer.Is<DepthwiseConv2D>() || layer.Is<FullyConnected>() ||
         layer.Is<BatchMatMul>();
}

Support SupportsLayer(const BoundNode& node, Isa /*isa*/) {
  if (!HasWeights(node)) return Support::Yes();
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
  return SupportsPacking(WeightedOperandsOf(node));
}

bool IsLayer(const BoundNode& node, Isa isa) {
  return (HasWeights(node) || node.Is<MaxPool2D>() || node.Is<AveragePool2D>()) &&
         Is8Bit(node.Input(0)) && SupportsLayer(node, isa);
}

bool AbsorbsPad(const BoundNode& layer, const BoundNode& pad) {
  if (!pad.Is<Pad>() && !pad.Is<PadV2>()) return false;
  const Operand& padded = pad.Output();
  const Operand* value = pad.OptionalInput(2);
  if (padded.rank() != 4 || (value != nullptr && !value->constant())) return false;
  const Shape& unpadded = pad.Input(0).shape;
  if (unpadded[0] != padded.shape[0] || unpadded[3] != padded.shape[3]) return false;
  const int64_t filler =
      value ? IntegerAt(value->data.data(), value->dtype, 0) : padded.zero_point();
  // A maximum skips its own padding, so the filler must be too low to matter.
  if (layer.Is<MaxPool2D>()) return filler <= PoolRange(layer).min;
  return (layer.Is<Conv2D>() || layer.Is<DepthwiseConv2D>()) && filler == padded.zero_point();
}

Sampling PixelsRead(const LayerNode& layer) {
  if (!layer.node->Is<Conv2D>() || layer.pad != nullptr) return {};
  const auto [y, x, channels] = ConvolutionOf(*layer.node).window;
  const auto samples = [](const Slide& slide) {
    return slide.size == 1 && slide.pad_before == 0 && slide.stride <= slide.input &&
           slide.output == DivideUp(slide.input, slide.stride);
  };
  if (!samples(y) || !samples(x)) return {};
  return {y.stride * layer.sampling.y_step, x.stride * layer.sampling.x_step, y.input, x.input};
}

BatchedLayer MakeLayer(const LayerNode& layer, Planner& planner) {
  const BoundNode& node = *layer.node;
  if (!HasWeights(node)) return MakePool(layer, planner.isa());
  const Convolution convolution = ConvolutionOf(node);
  ImageWindow window = Padded(convolution.window, layer.pad);
  Resample(window.y, layer.input_sampling.y_step, layer.sampling.y_step);
  Resample(window.x, layer.input_sampling.x_step, layer.sampling.x_step);
  if (node.Is<DepthwiseConv2D>() && node.Output().shape.back() == convolution.groups) {
    window.channels = convolution.groups;
    return {MakeDepthwise(layer, window, planner), convolution.batches};
  }
  return {MakeConv(layer, window, convolution.groups, planner), convolution.batches};
}

}  // namespace circlet::cpu
