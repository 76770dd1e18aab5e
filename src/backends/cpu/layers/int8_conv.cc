#include "backends/cpu/layers/int8_conv.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "backend_api/weight_store.h"
#include "backends/cpu/gemm/channel_constants.h"
#include "backends/cpu/gemm/operands.h"

namespace circlet::cpu {
namespace {

// One for each group. `sums` has one for each slot.
std::vector<ChannelConstants> MakeConstants(const GroupedFilter& filter,
                                            const WeightedOperands& operands, bool flipped_output,
                                            const int32_t* sums) {
  const FilterKey& key = filter.key();
  const FilterShape& shape = filter.shape();
  const Requantization requantization = RequantizationOf(operands);
  LayerArithmetic arithmetic = ArithmeticOf(operands, requantization);
  if (arithmetic.input.is_signed != (key.signed_input != 0))
    arithmetic.input = arithmetic.input.Flipped();
  if (flipped_output) arithmetic.output = arithmetic.output.Flipped();
  std::vector<ChannelConstants> constants;
  for (Index group = 0; group < filter.groups(); ++group) {
    constants.emplace_back(shape.layout, arithmetic,
                           std::span(sums + group * shape.padded_columns(), shape.columns),
                           key.y_taps * key.x_taps * key.channels, group * shape.columns);
  }
  return constants;
}

// Of the filter, the bias, the input and the output: the panels, and what each sum starts from.
struct BytePacking {
  static constexpr std::string_view kName = "int8_filter";
  static constexpr int kVersion = 1;

  uint64_t bytes() const {
    const GroupedFilter filter(key);
    return filter.bytes() + filter.slots() * sizeof(int32_t);
  }

  void Fill(PackingSources sources, std::byte* packed) const {
    const GroupedFilter filter(key);
    auto* terms = reinterpret_cast<int32_t*>(packed + filter.bytes());
    filter.Pack(*sources[0], packed, terms);
    const WeightedOperands operands = {.input = *sources[2],
                                       .weights = *sources[0],
                                       .bias = sources[1],
                                       .output = *sources[3],
                                       .channel_axis = static_cast<int>(channel_axis),
                                       .float_scale_product = float_scale_product != 0};
    for (const ChannelConstants& constants : MakeConstants(filter, operands, false, terms)) {
      terms = std::copy_n(constants.terms(), filter.shape().padded_columns(), terms);
    }
  }

  FilterKey key;
  Index channel_axis, float_scale_product;
};

class ByteConvStage final : public ByteStage {
 public:
  ByteConvStage(const Geometry& geometry, const GroupedFilter& filter, const std::byte* packed,
                std::span<const ChannelConstants> constants, uint8_t padding, const ByteTail& tail)
      : ByteStage(static_cast<Isa>(filter.key().isa), geometry, tail, filter.block_columns()),
        filter_(filter),
        packed_(packed),
        terms_(reinterpret_cast<const int32_t*>(packed + filter.bytes())),
        constants_(constants),
        padding_(padding) {
    MakeConvolver();
    const double pixel_cycles = convolver_->PixelCycles() * filter.groups();
    traits_.name = window().pointwise() ? "gemm" : "conv";
    traits_.cycles = pixel_cycles * geometry.output.pixels() + TailCycles();
    // A strip ends with a part of a register tile, and stages the rows around it again.
    traits_.call_cycles = 300 + 6 * pixel_cycles;
    traits_.weight_bytes = static_cast<Index>(filter.bytes());
  }

 private:
  ImageWindow window() const { return {geometry_.y, geometry_.x}; }

  void MakeConvolver() {
    convolver_.emplace(filter_.MakeConvolver(window(), filter_.key().signed_input != 0));
    traits_.scratch_bytes = static_cast<Index>(convolver_->scratch_bytes());
  }

  bool Flatten() override {
    if (!window().pointwise() || geometry_.output.width == 1) return false;
    geometry_ = Flat();
    MakeConvolver();
    return true;
  }

  const Image& Compute(const StageCall& call, const Tile& tile) const override {
    const FilterShape& shape = filter_.shape();
    filter_.ForEachGroup(tile.channels, [&](Index group, Interval panels) {
      convolver_->Run({.input = {call.input.data + group * filter_.channels(), call.input.origin},
                       .padding = padding_,
                       .weights = filter_.Weights(packed_, group),
                       .column_terms = terms_ + group * shape.padded_columns(),
                       .rows = tile.rows,
                       .panels = panels,
                       .scratch = reinterpret_cast<std::byte*>(call.scratch),
                       .same_rows = tile.same_rows && filter_.groups() == 1},
                      ByteOutput{constants_[group].scales(),
                                 call.output.Row(tile.rows.begin) + group * shape.columns,
                                 static_cast<size_t>(call.output.pixel_stride)});
    });
    return call.output;
  }

  const GroupedFilter filter_;
  const std::byte* const packed_;
  const int32_t* const terms_;
  const std::span<const ChannelConstants> constants_;
  const uint8_t padding_;
  std::optional<Convolver> convolver_;
};

}  // namespace

StagePtr MakeByteConvStage(const Layer& layer, const Geometry& geometry, FilterKey key,
                           PlanBuilder& builder) {
  const WeightedOperands operands = WeightedOperandsOf(*layer.head);
  const ByteFormat stored = FormatOf(operands.input);
  const ByteFormat input = layer.flipped_input ? stored.Flipped() : stored;
  key.signed_input = input.is_signed;
  const GroupedFilter filter(key);
  // The scales do not depend on the weights' sums, which only the packing knows.
  const auto& constants =
      builder.Packed(*layer.head, 2 * filter.groups() + layer.flipped_output, [&] {
        return MakeConstants(filter, operands, layer.flipped_output,
                             AlignedArray<int32_t>(filter.slots()).data());
      });
  const auto packed =
      builder.weights().Pack(BytePacking{key, operands.channel_axis, operands.float_scale_product},
                             {&operands.weights, operands.bias, &operands.input, &operands.output});
  return std::make_unique<ByteConvStage>(geometry, filter, packed.data(), constants,
                                         input.zero_byte(), layer.byte_tail);
}

}  // namespace circlet::cpu
