#include "backends/cpu/layers/int8_conv.h"

#include <utility>

namespace circlet::cpu {

ConvWeights::ConvWeights(Isa isa, const FilterSource& source, Index group_count,
                         const LayerArithmetic& arithmetic)
    : input(arithmetic.input) {
  FilterSource part = source;
  part.columns /= group_count;
  for (Index first = 0; first < source.columns; first += part.columns) {
    part.data = source.data + first * source.column_stride;
    PackedFilter filter(isa, part);
    ChannelConstants constants(filter.shape.layout, arithmetic,
                               {filter.weight_sums.data(), static_cast<size_t>(part.columns)},
                               part.segments * part.segment_length, first);
    groups.push_back({std::move(filter), std::move(constants)});
  }
}

ConvLayer::ConvLayer(Isa isa, const ImageWindow& window, const ConvWeights& weights)
    : isa_(isa),
      window_(window),
      weights_(weights),
      convolver_(isa, window, weights.input.is_signed, shape(), window.channels * group_count()) {}

LayerPlan ConvLayer::plan() const {
  return {.y = window_.y,
          .input_row_bytes = window_.x.input * window_.channels * group_count(),
          .output_width = window_.x.output,
          .output_channels = shape().columns * group_count(),
          .block_channels = group_count() > 1 ? shape().columns : shape().layout.panel_columns(),
          .weight_bytes = shape().bytes() * group_count(),
          .scratch_bytes = convolver_.scratch_bytes(),
          .row_cycles = convolver_.PixelCycles() * window_.x.output * group_count()};
}

std::unique_ptr<RowLayer> ConvLayer::Flattened(Index batches) const {
  if (!window_.pointwise() || batches * window_.x.output == 1) return nullptr;
  const Index pixels = batches * window_.y.output * window_.x.output;
  return std::make_unique<ConvLayer>(isa_, ImageWindow::OfMatrix(pixels, window_.channels),
                                     weights_);
}

void ConvLayer::RunGroup(const LayerCall& call, Index group, Interval panels) const {
  const ConvWeights::Group& weights = weights_.groups[group];
  const auto store_bytes = convolver_.kernels().store_bytes;
  uint8_t* const output = call.output + group * shape().columns;
  const size_t stride = shape().columns * group_count();
  convolver_.Run(
      {.input = {call.input.data + group * window_.channels, call.input.first},
       .padding = weights_.input.zero_byte(),
       .weights = weights.filter.data(),
       .column_terms = weights.constants.terms(),
       .rows = call.rows,
       .panels = panels,
       .scratch = call.scratch,
       .same_rows = call.same_rows && group_count() == 1},
      [&](const SumTile& tile) { store_bytes(tile, weights.constants.scales(), output, stride); });
}

void ConvLayer::Run(const LayerCall& call) const {
  if (group_count() == 1) return RunGroup(call, 0, call.blocks);
  for (Index group = call.blocks.begin; group < call.blocks.end; ++group) {
    RunGroup(call, group, {0, shape().panels()});
  }
}

}  // namespace circlet::cpu
