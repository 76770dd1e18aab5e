#include "backends/cpu/layers/layer.h"

#include <utility>

#include "backends/cpu/gemm/matrix_vector.h"
#include "backends/cpu/gemm/operands.h"
#include "backends/cpu/gemm/quantizer.h"
#include "backends/cpu/layers/int16_window.h"
#include "ops/math/binary.h"
#include "ops/math/reduction.h"
#include "ops/nn/conv.h"
#include "ops/nn/matmul.h"
#include "ops/nn/pool.h"
#include "ops/nn/resize.h"

namespace circlet::cpu {
namespace {

constexpr Index kMostStackedPixels = 64;

Layer Start(Layer::Kind kind, const BoundNode& node, const Operand& input, Activation activation) {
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
  const bool suits = layer.is_float() ? InProportion(window.height, transposed) &&
                                            InProportion(window.width, transposed)
                                      : !transposed || SupportsPhases(*layer.head);
  if (!suits) return std::nullopt;
  layer.batch = window.batches;
  layer.geometry = {ExtentOf(*layer.input), ExtentOf(*layer.output), window.height, window.width};
  if (layer.kind != Layer::kConv) return layer;
  layer.groups = window.groups;
  // A batch of small images makes one pass over the weights, as a single tall image.
  auto [input, output, y, x] = layer.geometry;
  if (y.identity() && x.identity() && input.pixels() <= kMostStackedPixels) {
    input.height = output.height *= std::exchange(layer.batch, 1);
    layer.geometry = {input, output};
  }
  return layer;
}

std::optional<Layer> StartWeighted(Layer::Kind kind, const BoundNode& node,
                                   const WeightedOperands& operands) {
  const bool floats = operands.input.dtype == DataType::kFloat32;
  const bool constant =
      operands.weights.constant() && (!operands.bias || operands.bias->constant());
  const bool suits = floats ? operands.arithmetic() == Arithmetic::kFloat || constant
                            : static_cast<bool>(SupportsPacking(operands));
  if (!suits) return std::nullopt;
  Layer layer = Start(kind, node, operands.input, operands.activation);
  layer.filter = &operands.weights;
  layer.bias = operands.bias;
  // A depthwise convolution has too few products for each input to gain from integers.
  layer.quantizes_input = floats && kind != Layer::kDepthwise && hybrid::QuantizesInput(operands);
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
  if (!layer) return layer;
  // For int16, a multiplier or a very large window makes it a grouped convolution.
  const auto& [input, output, y, x] = layer->geometry;
  const Index channels = input.channels;
  if (layer->type() == DataType::kInt16
          ? output.channels != channels || y.size * x.size > kMostWordTaps
          : channels == 1) {
    layer->kind = Layer::kConv;
    layer->groups = channels;
    layer->input_major = true;
  }
  return layer;
}

std::optional<Layer> DescribeProduct(const BoundNode& node, const WeightedOperands& operands,
                                     const MatrixSizes& sizes) {
  std::optional<Layer> layer = StartWeighted(Layer::kConv, node, operands);
  const Operand& weights = operands.weights;
  const bool blocks = kGgmlTypes.Contains(weights.dtype) ||
                      (weights.quantized() && weights.quantization->block_size != 0);
  if (!layer || blocks || hybrid::PrefersMatrixVector(node)) return std::nullopt;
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
  Layer layer = Start(Layer::kMean, node, node.Input(0), Activation::kNone);
  layer.batch = layer.input->shape[0];
  layer.geometry = {ExtentOf(*layer.input), {1, 1, layer.input->shape[3]}};
  return layer;
}

std::optional<Layer> DescribePool(Layer::Kind kind, const Pool2D& op, const BoundNode& node) {
  const WindowGeometry window = op.Geometry(node);
  const auto covers = [](const WindowAxis& axis) {
    return axis.output == 1 && axis.TapsWithin(0, axis.input).count() == axis.input;
  };
  if (kind == Layer::kAveragePool && op.activation == Activation::kNone &&
      node.Input(0).dtype == DataType::kFloat32 && covers(window.height) && covers(window.width)) {
    return MeanLayer(node);
  }
  const double taps = 1.0 * std::min(window.height.size, window.height.input) *
                      std::min(window.width.size, window.width.input);
  if (kind == Layer::kAveragePool && node.Input(0).dtype == DataType::kInt16 &&
      taps > integer::kMaxSummedWords)
    return std::nullopt;
  return WithWindow(Start(kind, node, node.Input(0), op.activation), window);
}

std::optional<Layer> DescribeMean(const BoundNode& node) {
  const Operand& input = node.Input(0);
  if (input.rank() != 4 || !node.Input(1).constant()) return std::nullopt;
  // The sums of 8-bit values must fit 32 bits.
  if (Is8Bit(input) && (!IsQuantized(node) || ReducedCount(node) > INT32_MAX / UINT8_MAX))
    return std::nullopt;
  const auto reduced = ReducedAxes(node);
  if (reduced[0] || !reduced[1] || !reduced[2] || reduced[3]) return std::nullopt;
  return MeanLayer(node);
}

Layer DescribeResize(Layer::Kind kind, const BoundNode& node) {
  Layer layer = Start(kind, node, node.Input(0), Activation::kNone);
  layer.batch = layer.input->shape[0];
  layer.geometry = {ExtentOf(*layer.input), ExtentOf(*layer.output)};
  return layer;
}

// Along one axis, output i of a transposed convolution is phase (i + pad) % stride of position
// (i + pad) / stride of a plain one.
struct PhaseAxis {
  explicit PhaseAxis(const Slide& slide) {
    const Index taps = DivideUp(slide.size, slide.stride);
    const Index skipped = std::min(slide.pad_before / slide.stride, taps - 1);
    conv = {.size = taps, .pad_before = taps - 1 - skipped};
    spread = {.stride = slide.stride, .pad_before = slide.pad_before - skipped * slide.stride};
    positions = DivideUp(slide.output + spread.pad_before, slide.stride);
  }

  WindowAxis conv;
  WindowAxis spread;
  Index positions;
};

}  // namespace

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

PhaseGeometry PhasesOf(const Geometry& transposed) {
  const PhaseAxis y(transposed.y), x(transposed.x);
  const Extent phases = {y.positions, x.positions,
                         transposed.output.channels * transposed.y.stride * transposed.x.stride};
  return {{transposed.input, phases, y.conv, x.conv},
          {phases, transposed.output, y.spread, x.spread}};
}

Extent ExtentOf(const Operand& image) { return {image.shape[1], image.shape[2], image.shape[3]}; }

std::optional<Layer> DescribeLayer(const BoundNode& node) {
  if (node.output_count() != 1) return std::nullopt;
  const DataType type = node.Output().dtype;
  if (!TypeSet{DataType::kFloat32, kQuantizedTypes}.Contains(type)) return std::nullopt;
  if (node.Is<ResizeBilinear>()) return DescribeResize(Layer::kResize, node);
  if (node.Is<ResizeNearestNeighbor>()) return DescribeResize(Layer::kNearest, node);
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
  if (node.Is<Mean>() && type != DataType::kInt16) return DescribeMean(node);
  return std::nullopt;
}

}  // namespace circlet::cpu
