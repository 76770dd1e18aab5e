// Quantized TRANSPOSE_CONV, as an ordinary convolution and a copy.
//
// With stride s, the outputs fall into s x s phases, each of which sees every s-th tap. A
// convolution with a window of ceil(size / s) makes one "cell" of all the phases for each
// position, and a second step lays the cells out as the image.

#include <algorithm>
#include <cstring>

#include "backends/cpu/quant/chain.h"
#include "backends/cpu/quant/kernels.h"
#include "backends/cpu/quant/wide_conv.h"

namespace circlet::cpu {
namespace {

Slide CellSlide(const WindowAxis& axis) {
  const Index taps = DivideUp(axis.size, axis.stride);
  return {{.input = axis.input,
           .output = DivideUp(axis.output + axis.pad_before, axis.stride),
           .size = taps,
           .pad_before = taps - 1}};
}

struct Cells {
  explicit Cells(const BoundNode& node)
      : image(GeometryOf(node)),
        window{CellSlide(image.height), CellSlide(image.width), image.input_channels},
        columns(image.height.stride * image.width.stride * image.output_channels) {}

  WindowGeometry image;
  ImageWindow window;
  Index columns;  // By y phase, x phase and channel.
};

// Calls `pack(source)` with the weights of the cells' convolution.
template <typename Pack>
auto PackCellWeights(const Cells& cells, const Operand& weights, const Pack& pack) {
  const WindowAxis& y = cells.image.height;
  const WindowAxis& x = cells.image.width;
  const Index depth = cells.window.channels;
  const Index channels = cells.image.output_channels;
  const Index tall = cells.window.y.size;
  const Index wide = cells.window.x.size;
  AlignedArray<uint8_t> moved(cells.columns * tall * wide * depth);
  std::fill(moved.begin(), moved.end(), FormatOf(weights).zero_byte());
  const WeightBytes bytes(weights);
  for (Index i = 0; i < channels * y.size * x.size; ++i) {
    const Index tap_y = i / x.size % y.size;
    const Index tap_x = i % x.size;
    const Index column =
        (tap_y % y.stride * x.stride + tap_x % x.stride) * channels + i / (y.size * x.size);
    const Index tap = (tall - 1 - tap_y / y.stride) * wide + wide - 1 - tap_x / x.stride;
    std::memcpy(&moved[(column * tall * wide + tap) * depth], bytes.data() + i * depth, depth);
  }
  return pack(FilterSource::Of(moved.data(), FormatOf(weights), cells.columns, cells.window));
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
      return WideWeights(planner.isa(), source, operands);
    });
  });
  return WideConvStep(planner.isa(), cells.window, cells.image.batches, weights, input, output,
                      planner.builder());
}

// Copies one row of the image, counted through the batch, out of the cells.
void LayOutRow(const Cells& cells, Index pixel_bytes, Index row, const std::byte* from,
               std::byte* to) {
  const WindowAxis& y = cells.image.height;
  const WindowAxis& x = cells.image.width;
  const Index cell_bytes = y.stride * x.stride * pixel_bytes;
  const Index position = row % y.output + y.pad_before;
  const Index cell_row = row / y.output * cells.window.y.output + position / y.stride;
  from +=
      cell_row * cells.window.x.output * cell_bytes + position % y.stride * x.stride * pixel_bytes;
  from += x.pad_before / x.stride * cell_bytes;
  to += row * x.output * pixel_bytes;
  for (Index column = 0, phase = x.pad_before % x.stride; column < x.output; from += cell_bytes) {
    const Index run = std::min(x.stride - phase, x.output - column);
    std::memcpy(to + column * pixel_bytes, from + phase * pixel_bytes, run * pixel_bytes);
    column += run;
    phase = 0;
  }
}

}  // namespace

Support SupportsQuantizedTransposeConv(const BoundNode& node, Isa /*isa*/) {
  const WindowGeometry geometry = GeometryOf(node);
  for (const WindowAxis& axis : {geometry.height, geometry.width}) {
    if (axis.dilation != 1 || axis.pad_before < 0 || axis.stride > 2 * axis.size) {
      return Support::No("the window is dilated, or much smaller than the stride");
    }
  }
  return SupportsPacking(WeightedOperandsOf(node));
}

void BuildQuantizedTransposeConv(const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const Cells cells(node);
  const Operand& input = WeightedOperandsOf(node).input;
  const Shape cells_shape = {cells.image.batches, cells.window.y.output, cells.window.x.output,
                             cells.columns};
  const Buffer made =
      builder.WritePrivate(builder.NewPrivate(ByteSize(input.dtype, cells_shape.elements())));
  const auto make_step = Is8Bit(input) ? ByteCellsStep : WideCellsStep;
  builder.AddStep(node, make_step(node, cells, builder.Read(input), made, planner));

  const Buffer from = builder.ReadPrivate(made);
  const Buffer to = builder.Write(node.Output());
  const Index pixel_bytes = ByteSize(input.dtype, cells.image.output_channels);
  const Interval rows = {0, cells.image.batches * cells.image.height.output};
  const Index tasks = TaskCount(0.1 * node.Output().bytes(), builder.threads());
  builder.AddStep(node, [=](StepContext& context) {
    context.ParallelFor(tasks, [&](size_t task, int) {
      const Interval part = rows.Part(task, tasks);
      for (Index row = part.begin; row < part.end; ++row)
        LayOutRow(cells, pixel_bytes, row, from.data(), to.data());
    });
  });
}

}  // namespace circlet::cpu
