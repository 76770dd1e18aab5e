#include "backends/cpu/layers/layer.h"

#include "ops/math/reduction.h"
#include "ops/nn/conv.h"
#include "ops/nn/matmul.h"
#include "ops/nn/pool.h"
#include "ops/nn/resize.h"

namespace circlet::cpu::f32 {
namespace {

Layer Start(Layer::Kind kind, const BoundNode& node, const Operand& input,
            circlet::Activation activation) {
  const Range<float> range = FloatRange(activation);
  return {.kind = kind,
          .head = &node,
          .nodes = {&node},
          .tail = {.activation = {range.min, range.max}},
          .input = &input,
          .output = &node.Output()};
}

std::optional<Layer> WithWindow(Layer layer, const WindowGeometry& window) {
  const bool transposed = layer.kind == Layer::kTransposeConv;
  if (!InProportion(window.height, transposed) || !InProportion(window.width, transposed))
    return std::nullopt;
  layer.batch = window.batches;
  layer.geometry = {ExtentOf(*layer.input), ExtentOf(*layer.output), SlideOf(window.height),
                    SlideOf(window.width)};
  if (layer.kind == Layer::kConv) layer.groups = window.groups;
  return layer;
}

// 16-bit weights are widened as they are packed.
std::optional<Layer> StartWeighted(Layer::Kind kind, const BoundNode& node,
                                   const WeightedOperands& operands) {
  const bool widened =
      operands.arithmetic() == Arithmetic::kDecodedWeights &&
      TypeSet{DataType::kFloat16, DataType::kBFloat16}.Contains(operands.weights.dtype) &&
      operands.weights.constant() && (!operands.bias || operands.bias->constant());
  if (operands.arithmetic() != Arithmetic::kFloat && !widened) return std::nullopt;
  Layer layer = Start(kind, node, operands.input, operands.activation);
  layer.filter = &operands.weights;
  layer.bias = operands.bias;
  return layer;
}

template <typename Conv>
std::optional<Layer> DescribeConv(Layer::Kind kind, const BoundNode& node) {
  const Conv& op = *node.As<Conv>();
  std::optional<Layer> layer = StartWeighted(kind, node, op.Operands(node));
  return layer ? WithWindow(std::move(*layer), op.Geometry(node)) : std::nullopt;
}

// With one input channel it is a plain convolution, whose filter is [tap][output].
std::optional<Layer> DescribeDepthwise(const BoundNode& node) {
  std::optional<Layer> layer = DescribeConv<DepthwiseConv2D>(Layer::kDepthwise, node);
  if (layer && layer->geometry.input.channels == 1) {
    layer->kind = Layer::kConv;
    layer->input_major = true;
  }
  return layer;
}

std::optional<Layer> DescribeProduct(const BoundNode& node, const WeightedOperands& operands,
                                     const MatrixSizes& sizes) {
  std::optional<Layer> layer = StartWeighted(Layer::kConv, node, operands);
  if (!layer) return layer;
  const Index rows = operands.input.elements() / sizes.depth;
  layer->geometry = {{rows, 1, sizes.depth}, {rows, 1, sizes.columns}};
  return layer;
}

// Only where one matrix of weights serves all rows.
std::optional<Layer> DescribeMatMul(const BatchMatMul& op, const BoundNode& node) {
  const MatrixSizes sizes = op.Sizes(node);
  const Operand& weights = node.Input(1);
  if (op.adj_x || !weights.constant() || weights.elements() != sizes.depth * sizes.columns)
    return std::nullopt;
  std::optional<Layer> layer = DescribeProduct(node, op.Operands(node), sizes);
  if (layer) layer->input_major = !op.adj_y;
  return layer;
}

Layer MeanLayer(const BoundNode& node) {
  Layer layer = Start(Layer::kMean, node, node.Input(0), circlet::Activation::kNone);
  layer.batch = layer.input->shape[0];
  layer.geometry = {ExtentOf(*layer.input), {1, 1, layer.input->shape[3]}};
  return layer;
}

std::optional<Layer> DescribePool(Layer::Kind kind, const Pool2D& op, const BoundNode& node) {
  const WindowGeometry window = op.Geometry(node);
  const auto covers = [](const WindowAxis& axis) {
    return axis.output == 1 && axis.TapsWithin(0, axis.input).count() == axis.input;
  };
  if (kind == Layer::kAveragePool && op.activation == circlet::Activation::kNone &&
      covers(window.height) && covers(window.width)) {
    return MeanLayer(node);
  }
  return WithWindow(Start(kind, node, node.Input(0), op.activation), window);
}

std::optional<Layer> DescribeMean(const BoundNode& node) {
  const Operand& input = node.Input(0);
  if (input.rank() != 4 || !node.Input(1).constant()) return std::nullopt;
  const auto reduced = ReducedAxes(node);
  if (reduced[0] || !reduced[1] || !reduced[2] || reduced[3]) return std::nullopt;
  return MeanLayer(node);
}

Layer DescribeResize(const BoundNode& node) {
  Layer layer = Start(Layer::kResize, node, node.Input(0), circlet::Activation::kNone);
  layer.batch = layer.input->shape[0];
  layer.geometry = {ExtentOf(*layer.input), ExtentOf(*layer.output)};
  return layer;
}

// Whether the layer reads only every so many pixels of `image`, from the first to the end.
bool Samples(const Layer& layer, const Extent& image) {
  const Geometry& geometry = layer.geometry;
  const auto samples = [](const Slide& slide, Index inputs, Index outputs) {
    return slide.size == 1 && slide.pad == 0 && slide.step <= inputs &&
           outputs == DivideUp(inputs, slide.step);
  };
  return layer.kind == Layer::kConv && geometry.input == image &&
         geometry.y.step * geometry.x.step > 1 &&
         samples(geometry.y, image.height, geometry.output.height) &&
         samples(geometry.x, image.width, geometry.output.width);
}

}  // namespace

Slide SlideOf(const WindowAxis& axis) {
  return {axis.size, axis.stride, axis.dilation, axis.pad_before};
}

bool InProportion(const WindowAxis& axis, bool transposed) {
  constexpr int64_t kSlack = 64;
  if (transposed) {
    return axis.dilation == 1 && axis.stride <= 2 * axis.size && axis.pad_before >= 0 &&
           axis.pad_before < axis.size;
  }
  const int64_t limit = 4 * axis.input + kSlack;
  return axis.pad_before >= 0 &&
         std::max({axis.extent(), axis.stride, axis.pad_before, axis.pad_after()}) <= limit;
}

void SkipUnreadPixels(std::vector<Layer>& layers) {
  for (auto layer = layers.rbegin(); layer != layers.rend(); ++layer) {
    if ((layer->kind != Layer::kConv && layer->kind != Layer::kDepthwise) ||
        layer->first_channel >= 0)
      continue;
    std::vector<Geometry*> readers;
    for (auto later = layer.base(); later != layers.end(); ++later) {
      if (later->input == layer->output && Samples(*later, layer->geometry.output))
        readers.push_back(&later->geometry);
    }
    if (readers.empty() || std::ssize(readers) != layer->output->readers) continue;
    const Geometry first = *readers.front();
    const auto alike = [&](const Geometry* other) {
      return other->y.step == first.y.step && other->x.step == first.x.step;
    };
    if (!std::all_of(readers.begin(), readers.end(), alike)) continue;

    Geometry& geometry = layer->geometry;
    const Extent kept = {first.output.height, first.output.width, geometry.output.channels};
    if (layer->addend) {
      Geometry& sampling =
          layer->addend_sampling.emplace(Geometry{geometry.output, kept, first.y, first.x});
      sampling.input.channels = sampling.output.channels = layer->tail.addend_channels;
    }
    geometry.output = kept;
    geometry.y.step *= first.y.step;
    geometry.x.step *= first.x.step;
    for (Geometry* reader : readers) *reader = {kept, reader->output};
  }
}

Extent ExtentOf(const Operand& image) { return {image.shape[1], image.shape[2], image.shape[3]}; }

std::optional<Layer> DescribeLayer(const BoundNode& node) {
  if (node.output_count() != 1 || node.Output().dtype != DataType::kFloat32) return std::nullopt;
  if (node.Is<Conv2D>()) return DescribeConv<Conv2D>(Layer::kConv, node);
  if (node.Is<DepthwiseConv2D>()) return DescribeDepthwise(node);
  if (node.Is<TransposeConv>()) return DescribeConv<TransposeConv>(Layer::kTransposeConv, node);
  if (node.Is<TransposeConvBias>())
    return DescribeConv<TransposeConvBias>(Layer::kTransposeConv, node);
  if (const auto* op = node.As<FullyConnected>();
      op && op->weights_format == FullyConnected::Format::kDefault) {
    return DescribeProduct(node, op->Operands(node), op->Sizes(node));
  }
  if (const auto* op = node.As<BatchMatMul>()) return DescribeMatMul(*op, node);
  if (const auto* op = node.As<MaxPool2D>()) return DescribePool(Layer::kMaxPool, *op, node);
  if (const auto* op = node.As<AveragePool2D>())
    return DescribePool(Layer::kAveragePool, *op, node);
  if (node.Is<ResizeBilinear>()) return DescribeResize(node);
  if (node.Is<Mean>()) return DescribeMean(node);
  return std::nullopt;
}

}  // namespace circlet::cpu::f32
