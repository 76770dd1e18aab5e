#include "backends/cpu/gemm/wide_conv.h"

#include <algorithm>

#include "backends/cpu/gemm/cells.h"
#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/machine/tasks.h"

namespace circlet::cpu {
namespace {

// Output elements that a task works on at a time.
constexpr Index kStripElements = 32 * 1024;

// Both bytes are taken as unsigned, of the value plus 2^15.
uint8_t ByteOf(int32_t value, int which) {
  return static_cast<uint8_t>((value + 0x8000) >> 8 * which);
}

class WideConv {
 public:
  WideConv(Isa isa, const ImageWindow& window, Index batches, const WideWeights& weights,
           Buffer input, Buffer output, PlanBuilder& builder)
      : kernels_(SimdKernels<integer::SumKernels>(isa)),
        window_(window),
        weights_(weights),
        shape_(weights.filter.shape()),
        groups_(std::ssize(weights.filter.groups)),
        convolver_(weights.filter.MakeConvolver(isa, window)),
        strip_rows_(std::clamp<Index>(kStripElements / (width() * shape_.padded_columns()), 1,
                                      window.y.output)),
        plane_bytes_(std::min(window.y.Span(strip_rows_), window.y.input) * RowElements()),
        input_(input),
        output_(output),
        tasks_(builder, batches * window.y.output,
               2 * convolver_.PixelCycles() * static_cast<double>(groups_ * width())),
        scratch_(builder, tasks_.size(), static_cast<Index>(convolver_.scratch_bytes())),
        planes_(builder, tasks_.size(), 2 * plane_bytes_),
        low_sums_(builder, tasks_.size(),
                  strip_rows_ * width() * shape_.padded_columns() * sizeof(int32_t)) {}

  void operator()(StepContext& context) const {
    const Index height = window_.y.output;
    tasks_.Run(context, [&](Interval rows, Index task) {
      for (Index row = rows.begin; row < rows.end;) {
        const Index first = row % height;
        const Index count = std::min({height - first, rows.end - row, strip_rows_});
        RunStrip(row / height, {first, first + count}, task);
        row += count;
      }
    });
  }

 private:
  Index width() const { return window_.x.output; }
  Index RowElements() const { return window_.x.input * weights_.filter.channels * groups_; }
  uint8_t* Plane(int which, Index task) const {
    return planes_.For<uint8_t>(task) + which * plane_bytes_;
  }

  void RunStrip(Index image, Interval rows, Index task) const {
    const Interval inputs = window_.y.Inputs(rows);
    const int16_t* from =
        input_.data<int16_t>() + (image * window_.y.input + inputs.begin) * RowElements();
    for (int which = 0; which < 2; ++which) {
      kernels_.split(from, inputs.size() * RowElements(), which, Plane(which, task));
    }
    int16_t* output = output_.data<int16_t>() +
                      (image * window_.y.output + rows.begin) * width() * weights_.filter.columns();
    for (Index group = 0; group < groups_; ++group) RunGroup(group, rows, task, output);
  }

  // The sums of the low bytes wait, panel after panel, for those of the high bytes.
  void RunGroup(Index group, Interval rows, Index task, int16_t* output) const {
    const auto stride = [&](const SumTile& tile) {
      return RoundUp(tile.columns, shape_.layout.lanes);
    };
    const auto low_sums = [&](const SumTile& tile) {
      return low_sums_.For<int32_t>(task) + tile.first_column * rows.size() * width() +
             tile.first_row * stride(tile);
    };
    Convolve(0, group, rows, task, [&](const SumTile& tile) {
      std::copy_n(tile.sums, tile.rows * stride(tile), low_sums(tile));
    });
    Convolve(1, group, rows, task, [&](const SumTile& tile) {
      const Index column = group * shape_.columns + tile.first_column;
      const Index columns = weights_.filter.columns();
      kernels_.requantize(
          {low_sums(tile), tile.sums, tile.rows, stride(tile), {column, column + tile.columns}},
          weights_.scales.columns(), output + tile.first_row * columns + column, columns);
    });
  }

  void Convolve(int which, Index group, Interval rows, Index task, Convolver::Store store) const {
    convolver_.Run({.input = {Plane(which, task) + group * weights_.filter.channels,
                              window_.y.Inputs(rows).begin},
                    .padding = weights_.zero_bytes[which],
                    .weights = weights_.filter.groups[group].data(),
                    .column_terms = &weights_.terms[which][group * shape_.padded_columns()],
                    .rows = rows,
                    .panels = {0, shape_.panels()},
                    .scratch = scratch_.For(task)},
                   store);
  }

  const integer::SumKernels& kernels_;
  ImageWindow window_;
  const WideWeights& weights_;
  const FilterShape& shape_;  // Of one group.
  Index groups_;
  Convolver convolver_;
  Index strip_rows_;
  Index plane_bytes_;
  Buffer input_, output_;
  Tasks tasks_;
  TaskScratch scratch_, planes_, low_sums_;
};

}  // namespace

WideWeights::WideWeights(Isa isa, const FilterSource& source, const ImageWindow& window,
                         Index groups, const WeightedOperands& operands)
    : filter(isa, source, window, groups), scales(operands, source.columns) {
  RequireSupported(source.segments * source.segment_length < INT32_MAX / (255 * 255),
                   "a sum has too many terms");
  for (int which = 0; which < 2; ++which) {
    zero_bytes[which] = ByteOf(operands.input.zero_point(), which);
    const int zero = filter.shape().layout.Multiplicand(zero_bytes[which], false);
    terms[which] = AlignedArray<int32_t>(filter.groups.size() * filter.shape().padded_columns());
    int32_t* next = terms[which].data();
    for (const PackedFilter& group : filter.groups) {
      for (const int32_t sum : group.weight_sums) *next++ = -zero * sum;
    }
  }
}

StepFunction WideConvStep(Isa isa, const ImageWindow& window, Index batches,
                          const WideWeights& weights, Buffer input, Buffer output,
                          PlanBuilder& builder) {
  return WideConv(isa, window, batches, weights, input, output, builder);
}

void BuildWideConv(const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const Convolution convolution = ConvolutionOf(node);
  const WideWeights& weights = builder.Packed(node, convolution.groups, [&] {
    const WeightBytes bytes(node.Input(1));
    return WideWeights(planner.isa(), FilterSourceOf(node, convolution.window, bytes.data()),
                       convolution.window, convolution.groups, WeightedOperandsOf(node));
  });
  const Buffer input = builder.Read(node.Input(0));
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, WideConvStep(planner.isa(), convolution.window, convolution.batches,
                                     weights, input, output, builder));
}

void BuildWideTransposeConv(const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const Cells cells(node);
  const WeightedOperands operands = WeightedOperandsOf(node);
  const WideWeights& weights = builder.Packed(node, 0, [&] {
    const ByteFormat format = FormatOf(operands.weights);
    const AlignedArray<uint8_t> moved =
        cells.Weights(WeightBytes(operands.weights).data(), format.zero_byte());
    return WideWeights(planner.isa(),
                       FilterSource::Of(moved.data(), format, cells.columns, cells.window),
                       cells.window, 1, operands);
  });
  PlanCells(node, cells, builder, [&](Buffer made) {
    return WideConvStep(planner.isa(), cells.window, cells.image.batches, weights,
                        builder.Read(operands.input), made, builder);
  });
}

}  // namespace circlet::cpu
