// The low and the high bytes of an int16 input are convolved separately on the 8-bit micro-kernels,
// where no sum can overflow, and joined in 64 bits.

#include <algorithm>

#include "backend_api/weight_store.h"
#include "backends/cpu/gemm/operands.h"
#include "backends/cpu/gemm/word_scales.h"
#include "backends/cpu/layers/int8_conv.h"
#include "backends/cpu/machine/dispatch.h"

namespace circlet::cpu {
namespace {

// Output elements that a thread works on at a time.
constexpr Index kStripElements = 32 * 1024;

// Of the filter: the panels, and what each sum starts from for the low and for the high bytes.
struct WordPacking {
  static constexpr std::string_view kName = "int16_filter";
  static constexpr int kVersion = 1;

  uint64_t bytes() const {
    const GroupedFilter filter(key);
    return filter.bytes() + 2 * filter.slots() * sizeof(int32_t);
  }

  void Fill(PackingSources sources, std::byte* packed) const {
    const GroupedFilter filter(key);
    auto* const terms = reinterpret_cast<int32_t*>(packed + filter.bytes());
    filter.Pack(*sources[0], packed, terms);
    for (int plane = 1; plane >= 0; --plane) {
      const int zero = filter.shape().layout.Multiplicand(integer::kPlaneZeros[plane], false);
      for (Index i = 0; i < filter.slots(); ++i)
        terms[plane * filter.slots() + i] = -zero * terms[i];
    }
  }

  FilterKey key;
};

class WordConvStage final : public ByteStage {
 public:
  WordConvStage(const Geometry& geometry, const GroupedFilter& filter, const std::byte* packed,
                const integer::WordScales& scales)
      : ByteStage(static_cast<Isa>(filter.key().isa), geometry, {}, filter.block_columns()),
        kernels_(SimdKernels<integer::SumKernels>(static_cast<Isa>(filter.key().isa))),
        filter_(filter),
        packed_(packed),
        scales_(scales),
        convolver_(filter.MakeConvolver({geometry.y, geometry.x}, false)),
        strip_rows_(std::clamp<Index>(kStripElements / RowSums(), 1, geometry.output.height)),
        plane_bytes_(
            RoundUp(std::min(geometry.y.Span(strip_rows_), geometry.input.height) * RowElements(),
                    kAlignment)) {
    const double pixel_cycles = 2 * convolver_.PixelCycles() * filter.groups();
    traits_ = {.name = geometry.y.identity() && geometry.x.identity() ? "gemm" : "conv",
               .cycles = pixel_cycles * geometry.output.pixels(),
               .call_cycles = 600 + 6 * pixel_cycles,
               .weight_bytes = static_cast<Index>(filter.bytes()),
               .scratch_bytes = PlaneOffset(2) + strip_rows_ * RowSums() * Index{sizeof(int32_t)}};
  }

 private:
  Index RowElements() const { return geometry_.input.width * geometry_.input.channels; }
  Index RowSums() const { return geometry_.output.width * filter_.shape().padded_columns(); }
  // Scratch memory holds the convolver's own, the two planes of bytes, and the low bytes' sums.
  Index PlaneOffset(int plane) const { return convolver_.scratch_bytes() + plane * plane_bytes_; }

  const Image& Compute(const StageCall& call, const Tile& tile) const override {
    for (Index y = tile.rows.begin; y < tile.rows.end; y += strip_rows_) {
      const Interval rows = {y, std::min(y + strip_rows_, tile.rows.end)};
      const Interval inputs = geometry_.y.Inputs(rows);
      for (int plane = 0; plane < 2 && !inputs.empty(); ++plane) {
        kernels_.split(reinterpret_cast<const int16_t*>(call.input.Row(inputs.begin)),
                       inputs.size() * RowElements(), plane, call.scratch + PlaneOffset(plane));
      }
      filter_.ForEachGroup(tile.channels, [&](Index group, Interval panels) {
        ComputeGroup(call, rows, group, panels);
      });
    }
    return call.output;
  }

  // The sums of the low bytes wait, panel after panel, for those of the high bytes.
  void ComputeGroup(const StageCall& call, Interval rows, Index group, Interval panels) const {
    const FilterShape& shape = filter_.shape();
    const auto convolve = [&](int plane, StoreSums store) {
      const auto* terms = reinterpret_cast<const int32_t*>(packed_ + filter_.bytes());
      convolver_.Run(
          {.input = {call.scratch + PlaneOffset(plane) + group * filter_.channels(),
                     geometry_.y.Inputs(rows).begin},
           .padding = integer::kPlaneZeros[plane],
           .weights = filter_.Weights(packed_, group),
           .column_terms = terms + plane * filter_.slots() + group * shape.padded_columns(),
           .rows = rows,
           .panels = panels,
           .scratch = reinterpret_cast<std::byte*>(call.scratch)},
          store);
    };
    const auto stride = [&](const SumTile& tile) {
      return RoundUp(tile.columns, shape.layout.lanes);
    };
    const auto low_sums = [&](const SumTile& tile) {
      return reinterpret_cast<int32_t*>(call.scratch + PlaneOffset(2)) +
             tile.first_column * rows.size() * geometry_.output.width +
             tile.first_row * stride(tile);
    };
    convolve(0, [&](const SumTile& tile) {
      std::copy_n(tile.sums, tile.rows * stride(tile), low_sums(tile));
    });
    auto* const output = reinterpret_cast<int16_t*>(call.output.Row(rows.begin));
    const Index pixel_stride = call.output.pixel_stride / Index{sizeof(int16_t)};
    convolve(1, [&](const SumTile& tile) {
      const Index column = group * shape.columns + tile.first_column;
      kernels_.requantize(
          {low_sums(tile), tile.sums, tile.rows, stride(tile), {column, column + tile.columns}},
          scales_.columns(), output + tile.first_row * pixel_stride + column, pixel_stride);
    });
  }

  const integer::SumKernels& kernels_;
  const GroupedFilter filter_;
  const std::byte* const packed_;
  const integer::WordScales& scales_;
  const Convolver convolver_;
  const Index strip_rows_;
  const Index plane_bytes_;
};

}  // namespace

StagePtr MakeWordConvStage(const Layer& layer, const Geometry& geometry, const FilterKey& key,
                           PlanBuilder& builder) {
  RequireSupported(key.y_taps * key.x_taps * key.channels <= integer::kMaxPlaneDepth,
                   "a sum has too many terms");
  const auto& scales = builder.Packed(*layer.head, 0, [&] {
    return integer::WordScales(WeightedOperandsOf(*layer.head), key.columns);
  });
  const auto packed = builder.weights().Pack(WordPacking{key}, {layer.filter});
  return std::make_unique<WordConvStage>(geometry, GroupedFilter(key), packed.data(), scales);
}

}  // namespace circlet::cpu
