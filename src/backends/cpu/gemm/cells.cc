#include "backends/cpu/gemm/cells.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/gemm/operands.h"
#include "backends/cpu/machine/tasks.h"

namespace circlet::cpu {
namespace {

Slide CellSlide(const WindowAxis& axis) {
  const Index taps = DivideUp(axis.size, axis.stride);
  return {{.input = axis.input,
           .output = DivideUp(axis.output + axis.pad_before, axis.stride),
           .size = taps,
           .pad_before = taps - 1}};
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

Support SupportsCells(const BoundNode& node) {
  const WindowGeometry geometry = GeometryOf(node);
  for (const WindowAxis& axis : {geometry.height, geometry.width}) {
    if (axis.dilation != 1 || axis.pad_before < 0 || axis.stride > 2 * axis.size) {
      return Support::No("the window is dilated, or much smaller than the stride");
    }
  }
  return Support::Yes();
}

Cells::Cells(const BoundNode& node)
    : image(GeometryOf(node)),
      window{CellSlide(image.height), CellSlide(image.width), image.input_channels},
      columns(image.height.stride * image.width.stride * image.output_channels) {}

AlignedArray<uint8_t> Cells::Weights(const uint8_t* stored, uint8_t zero) const {
  const WindowAxis& y = image.height;
  const WindowAxis& x = image.width;
  const Index depth = window.channels;
  const Index channels = image.output_channels;
  const Index tall = window.y.size;
  const Index wide = window.x.size;
  AlignedArray<uint8_t> moved(columns * tall * wide * depth);
  std::fill(moved.begin(), moved.end(), zero);
  for (Index i = 0; i < channels * y.size * x.size; ++i) {
    const Index tap_y = i / x.size % y.size;
    const Index tap_x = i % x.size;
    const Index column =
        (tap_y % y.stride * x.stride + tap_x % x.stride) * channels + i / (y.size * x.size);
    const Index tap = (tall - 1 - tap_y / y.stride) * wide + wide - 1 - tap_x / x.stride;
    std::memcpy(&moved[(column * tall * wide + tap) * depth], stored + i * depth, depth);
  }
  return moved;
}

void PlanCells(const BoundNode& node, const Cells& cells, PlanBuilder& builder,
               FunctionRef<StepFunction(Buffer cells)> convolve) {
  const DataType type = node.Output().dtype;
  const Shape shape = {cells.image.batches, cells.window.y.output, cells.window.x.output,
                       cells.columns};
  const Buffer made = builder.WritePrivate(builder.NewPrivate(ByteSize(type, shape.elements())));
  builder.AddStep(node, convolve(made));

  const Buffer from = builder.ReadPrivate(made);
  const Buffer to = builder.Write(node.Output());
  const Index pixel_bytes = ByteSize(type, cells.image.output_channels);
  const Tasks tasks(builder, cells.image.batches * cells.image.height.output,
                    0.25 * cells.image.width.output * pixel_bytes);
  builder.AddStep(node, [=](StepContext& context) {
    tasks.Run(context, [&](Interval part, Index) {
      for (Index row = part.begin; row < part.end; ++row)
        LayOutRow(cells, pixel_bytes, row, from.data(), to.data());
    });
  });
}

}  // namespace circlet::cpu
