#include "backends/cpu/layers/dynamic_range_stage.h"

#include <algorithm>

#include "backends/cpu/gemm/dynamic_range.h"
#include "backends/cpu/layers/byte_stage.h"

namespace circlet::cpu::f32 {
namespace {

// It multiplies bytes, and so is split among threads as 8-bit layers are.
class DynamicRangeStage final : public ByteStage {
 public:
  DynamicRangeStage(const Geometry& geometry, hybrid::DynamicRangeGemm gemm, const Tail& tail)
      : ByteStage(static_cast<Isa>(gemm.packing().filter.isa), geometry, {}, gemm.block_columns()),
        gemm_(std::move(gemm)),
        tail_(tail) {
    const double pixel_cycles = gemm_.QuantizingCycles() + gemm_.ProductCycles();
    traits_ = {
        .name = geometry.y.identity() && geometry.x.identity() ? "dynamic_gemm" : "dynamic_conv",
        .cycles = pixel_cycles * geometry.output.pixels(),
        .call_cycles = 300 + 6 * pixel_cycles,
        .weight_bytes = static_cast<Index>(gemm_.packing().bytes()),
        .packs = true,
        .scratch_bytes = static_cast<Index>(gemm_.scratch_bytes()),
        // Each strip of a band would find the band's range again.
        .chains = !gemm_.has_bands(),
        .in_place = true};
  }

  Interval InputRows(Interval rows) const override { return gemm_.InputRows(rows); }

  std::span<const std::byte> Store(WeightStore& store, const Operand& filter,
                                   const Operand* bias) const override {
    return store.Pack(gemm_.packing(), {&filter, bias});
  }

 private:
  const Image& Compute(const StageCall& call, const Tile& tile) const override {
    const auto row = [](const Image& image, Index y) {
      return image.data != nullptr ? reinterpret_cast<float*>(image.Row(y)) : nullptr;
    };
    const auto input_row = [&](Index y) -> const float* { return row(call.input, y); };
    for (Index y = tile.rows.begin; y < tile.rows.end;) {
      const Interval rows = {
          y, std::min({tile.rows.end, call.output.RunEnd(y), call.addend.RunEnd(y)})};
      gemm_.Run({.input_row = input_row,
                 .input_stride = call.input.pixel_stride / kFloatBytes,
                 .packed = reinterpret_cast<const std::byte*>(call.weights),
                 .rows = rows,
                 .columns = tile.channels,
                 .output = row(call.output, y),
                 .output_stride = call.output.pixel_stride / kFloatBytes,
                 .addend = row(call.addend, y),
                 .addend_stride = call.addend.pixel_stride / kFloatBytes,
                 .addend_channels = tail_.addend_channels,
                 .activation = tail_.activation,
                 .scratch = reinterpret_cast<std::byte*>(call.scratch),
                 .same_rows = tile.same_rows && rows.size() == tile.rows.size()});
      y = rows.end;
    }
    return call.output;
  }

  const hybrid::DynamicRangeGemm gemm_;
  const Tail tail_;
};

}  // namespace

StagePtr MakeDynamicRangeStage(const Geometry& geometry, const FilterKey& key, const Tail& tail) {
  return std::make_unique<DynamicRangeStage>(
      geometry, hybrid::DynamicRangeGemm({geometry.y, geometry.x, key.channels}, key), tail);
}

}  // namespace circlet::cpu::f32
