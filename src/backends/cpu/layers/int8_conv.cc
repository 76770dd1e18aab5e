#include "backends/cpu/layers/int8_conv.h"

#include <optional>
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

namespace {

class ByteConvStage final : public ByteStage {
 public:
  ByteConvStage(Isa isa, const Geometry& geometry, const ConvWeights& weights, const ByteTail& tail)
      : ByteStage(isa, geometry, tail,
                  weights.groups.size() > 1 ? weights.shape().columns
                                            : weights.shape().layout.panel_columns()),
        isa_(isa),
        weights_(weights),
        groups_(std::ssize(weights.groups)) {
    MakeConvolver();
    const double pixel_cycles = convolver_->PixelCycles() * groups_;
    traits_.name = window().pointwise() ? "gemm" : "conv";
    traits_.cycles = pixel_cycles * geometry.output.pixels() + TailCycles();
    // A strip ends with a part of a register tile, and stages the rows around it again.
    traits_.call_cycles = 300 + 6 * pixel_cycles;
    traits_.weight_bytes = static_cast<Index>(weights.shape().bytes()) * groups_;
  }

 private:
  ImageWindow window() const {
    return {geometry_.y, geometry_.x, geometry_.input.channels / groups_};
  }

  void MakeConvolver() {
    convolver_.emplace(isa_, window(), weights_.input.is_signed, weights_.shape(),
                       geometry_.input.channels);
    traits_.scratch_bytes = static_cast<Index>(convolver_->scratch_bytes());
  }

  bool Flatten() override {
    if (!window().pointwise() || geometry_.output.width == 1) return false;
    geometry_ = Flat();
    MakeConvolver();
    return true;
  }

  void ComputeGroup(const StageCall& call, const Tile& tile, Index group, Interval panels) const {
    const ConvWeights::Group& weights = weights_.groups[group];
    const auto store_bytes = convolver_->kernels().store_bytes;
    uint8_t* const output = call.output.Row(tile.rows.begin) + group * weights_.shape().columns;
    convolver_->Run({.input = {call.input.data + group * window().channels, call.input.origin},
                     .padding = weights_.input.zero_byte(),
                     .weights = weights.filter.data(),
                     .column_terms = weights.constants.terms(),
                     .rows = tile.rows,
                     .panels = panels,
                     .scratch = reinterpret_cast<std::byte*>(call.scratch),
                     .same_rows = tile.same_rows && groups_ == 1},
                    [&](const SumTile& sums) {
                      store_bytes(sums, weights.constants.scales(), output,
                                  call.output.pixel_stride);
                    });
  }

  const Image& Compute(const StageCall& call, const Tile& tile) const override {
    const FilterShape& shape = weights_.shape();
    const auto [begin, end] = tile.channels;
    if (groups_ == 1) {
      const Index width = shape.layout.panel_columns();
      ComputeGroup(call, tile, 0, {begin / width, DivideUp(end, width)});
    } else {
      for (Index group = begin / shape.columns; group < end / shape.columns; ++group)
        ComputeGroup(call, tile, group, {0, shape.panels()});
    }
    return call.output;
  }

  const Isa isa_;
  const ConvWeights& weights_;
  const Index groups_;
  std::optional<Convolver> convolver_;
};

}  // namespace

StagePtr MakeByteConvStage(Isa isa, const Geometry& geometry, const ConvWeights& weights,
                           const ByteTail& tail) {
  return std::make_unique<ByteConvStage>(isa, geometry, weights, tail);
}

}  // namespace circlet::cpu
