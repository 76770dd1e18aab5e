#include "backends/cpu/quant/wide_conv.h"

#include <algorithm>

#include "backends/cpu/quant/kernels.h"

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
      : window_(window),
        weights_(weights),
        convolver_(isa, window, false, weights.filter.shape),
        columns_(weights.filter.shape.columns),
        batches_(batches),
        tasks_(TaskCount((2 * convolver_.PixelCycles() + 5 * columns_) * batches * window.y.output *
                             window.x.output,
                         builder.threads())),
        strip_rows_(
            std::clamp<Index>(kStripElements / (window.x.output * columns_), 1, window.y.output)),
        low_sums_at_(RoundUp(convolver_.scratch_bytes(), kAlignment)),
        bytes_at_(low_sums_at_ + strip_rows_ * window.x.output * columns_ * sizeof(int32_t)),
        thread_bytes_(RoundUp(
            bytes_at_ + std::min(window.y.Span(strip_rows_), window.y.input) * RowElements(),
            kAlignment)),
        input_(input),
        output_(output),
        scratch_(builder.Scratch(thread_bytes_ * builder.threads())) {}

  void operator()(StepContext& context) const {
    const Index height = window_.y.output;
    context.ParallelFor(tasks_, [&](size_t task, int thread) {
      const Interval rows = Interval{0, batches_ * height}.Part(task, tasks_);
      for (Index row = rows.begin; row < rows.end;) {
        const Index first = row % height;
        const Index count = std::min({height - first, rows.end - row, strip_rows_});
        RunStrip(row / height, {first, first + count}, scratch_.data() + thread * thread_bytes_);
        row += count;
      }
    });
  }

 private:
  Index RowElements() const { return window_.x.input * window_.channels; }

  // Calls `use(output index, column, sum)` for the convolution of one of the two bytes.
  template <typename Use>
  void ConvolveBytes(int which, Index image, Interval rows, std::byte* scratch,
                     const Use& use) const {
    const Interval inputs = window_.y.Inputs(rows);
    const int16_t* from =
        input_.data<int16_t>() + (image * window_.y.input + inputs.begin) * RowElements();
    auto* bytes = reinterpret_cast<uint8_t*>(scratch + bytes_at_);
    std::transform(from, from + inputs.size() * RowElements(), bytes,
                   [which](int16_t value) { return ByteOf(value, which); });
    const FilterShape& shape = weights_.filter.shape;
    convolver_.Run({.input = {bytes, inputs.begin},
                    .padding = weights_.zero_bytes[which],
                    .weights = weights_.filter.data(),
                    .column_terms = weights_.terms[which].data(),
                    .rows = rows,
                    .panels = {0, shape.panels()},
                    .scratch = scratch},
                   [&](const SumTile& tile) {
                     const Index stride = RoundUp(tile.columns, shape.layout.lanes);
                     for (Index row = 0; row < tile.rows; ++row) {
                       for (Index i = 0; i < tile.columns; ++i) {
                         const Index column = tile.first_column + i;
                         use((tile.first_row + row) * columns_ + column, column,
                             tile.sums[row * stride + i]);
                       }
                     }
                   });
  }

  void RunStrip(Index image, Interval rows, std::byte* scratch) const {
    auto* low_sums = reinterpret_cast<int32_t*>(scratch + low_sums_at_);
    int16_t* output = output_.data<int16_t>() +
                      (image * window_.y.output + rows.begin) * window_.x.output * columns_;
    ConvolveBytes(0, image, rows, scratch,
                  [&](Index at, Index, int32_t sum) { low_sums[at] = sum; });
    ConvolveBytes(1, image, rows, scratch, [&](Index at, Index column, int32_t sum) {
      // The bias may be anything, so it is added modulo 2^64.
      const uint64_t total =
          int64_t{sum} * 256 + low_sums[at] + static_cast<uint64_t>(weights_.bias[column]);
      output[at] =
          static_cast<int16_t>(weights_.requantization.Apply(static_cast<int64_t>(total), column));
    });
  }

  ImageWindow window_;
  const WideWeights& weights_;
  Convolver convolver_;
  Index columns_;
  Index batches_;
  Index tasks_;
  Index strip_rows_;
  // The parts of a thread's scratch memory, after the convolver's.
  size_t low_sums_at_, bytes_at_, thread_bytes_;
  Buffer input_, output_, scratch_;
};

}  // namespace

WideWeights::WideWeights(Isa isa, const FilterSource& source, const WeightedOperands& operands)
    : filter(isa, source), requantization(RequantizationOf(operands)), bias(source.columns) {
  RequireSupported(source.segments * source.segment_length < INT32_MAX / (255 * 255),
                   "a sum has too many terms");
  requantization.multipliers.resize(source.columns);
  for (Index column = 0; column < source.columns; ++column) {
    const Index channel = column % operands.channels();
    requantization.multipliers[column] = requantization.multipliers[channel];
    if (operands.bias)
      bias[column] = IntegerAt(operands.bias->data.data(), operands.bias->dtype, channel);
  }
  for (int which = 0; which < 2; ++which) {
    zero_bytes[which] = ByteOf(operands.input.zero_point(), which);
    const int zero = filter.shape.layout.Multiplicand(zero_bytes[which], false);
    terms[which] = AlignedArray<int32_t>(filter.weight_sums.size());
    for (Index c = 0; c < source.columns; ++c) terms[which][c] = -zero * filter.weight_sums[c];
  }
}

StepFunction WideConvStep(Isa isa, const ImageWindow& window, Index batches,
                          const WideWeights& weights, Buffer input, Buffer output,
                          PlanBuilder& builder) {
  return WideConv(isa, window, batches, weights, input, output, builder);
}

Support SupportsWideConv(const BoundNode& node, Isa isa) {
  const Support support = SupportsLayer(node, isa);
  return support && ConvolutionOf(node).groups > 1 ? Support::No("it has groups of int16 channels")
                                                   : support;
}

void BuildWideConv(const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const Convolution convolution = ConvolutionOf(node);
  const WideWeights& weights = builder.Packed(node, 0, [&] {
    const WeightBytes bytes(node.Input(1));
    return WideWeights(planner.isa(), FilterSourceOf(node, convolution.window, bytes.data()),
                       WeightedOperandsOf(node));
  });
  const Buffer input = builder.Read(node.Input(0));
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, WideConvStep(planner.isa(), convolution.window, convolution.batches,
                                     weights, input, output, builder));
}

}  // namespace circlet::cpu
