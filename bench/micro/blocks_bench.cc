// Products with weights in blocks: many rows against the multiply-add peak, and one row against the
// rate of merely reading the weights.
#include <algorithm>

#include "backends/cpu/kernels/blocks.h"
#include "backends/cpu/machine/dispatch.h"
#include "base/format.h"
#include "base/memory.h"
#include "int8_peak.h"

namespace circlet::cpu {
namespace {

constexpr Index kDepth = 1024;
constexpr Index kUnits = kDepth / BlockPanel::kUnit;

// The argument is an index into kBlockFormats.
struct Case {
  explicit Case(benchmark::State& state)
      : panel{kBlockFormats[state.range(0)]},
        kernels(DotKernels<BlockKernels>(SelectIsa()).formats[state.range(0)]) {
    state.SetLabel(
        Format("{} bits in groups of {}", int{panel.format.bits}, int{panel.format.group}));
  }
  BlockPanel panel;
  const BlockFormatKernels& kernels;
  alignas(kAlignment) float sums[kMostTileRows * kStripColumns];
};

void BlocksByManyRows(benchmark::State& state) {
  constexpr Index kTiles = 40;
  Case c(state);
  const Index rows = DotKernels<BlockKernels>(SelectIsa()).tile_rows;
  const Index tile_bytes = rows * QuantizedRowBytes(kDepth, c.panel.format.group);
  const Index panel_bytes = kUnits * c.kernels.expanded_unit_bytes;
  const AlignedBytes tiles = AlignedBytes::Zeroed(kTiles * tile_bytes),
                     panels = AlignedBytes::Zeroed(2 * panel_bytes);
  const BlockStrip strip = {{panels.data(), panels.data() + panel_bytes}, kUnits};
  MeasureAgainstPeak(state, 1.0 * kTiles * rows * kDepth * kStripColumns,
                     DotKernels<Int8PeakKernels>(SelectIsa()).multiply_add, [&] {
                       for (Index i = 0; i < kTiles; ++i)
                         c.kernels.many_rows(strip, tiles.data() + i * tile_bytes, c.sums);
                     });
}

void BlocksByOneRow(benchmark::State& state) {
  constexpr Index kBeyondCaches = 200 << 20;
  Case c(state);
  const Index panel_bytes = c.panel.bytes(kUnits), strips = kBeyondCaches / (2 * panel_bytes);
  const AlignedBytes row = AlignedBytes::Zeroed(QuantizedRowBytes(kDepth, c.panel.format.group));
  const AlignedBytes weights = AlignedBytes::Zeroed(2 * strips * panel_bytes);
  double least = 1e9, least_reading = 1e9;
  for ([[maybe_unused]] auto _ : state) {
    least_reading =
        std::min(least_reading, Seconds([&] { benchmark::DoNotOptimize(ReadLines(weights)); }));
    const double seconds = Seconds([&] {
      for (Index i = 0; i < strips; ++i) {
        const std::byte* first = weights.data() + i * panel_bytes;
        c.kernels.one_row({{first, first + strips * panel_bytes}, kUnits}, row.data(), c.sums);
      }
    });
    least = std::min(least, seconds);
    state.SetIterationTime(seconds);
  }
  state.counters["GB/s"] = static_cast<double>(weights.size()) / least / 1e9;
  state.counters["%peak"] = 100 * least_reading / least;
}

BENCHMARK(BlocksByManyRows)->DenseRange(0, std::size(kBlockFormats) - 1)->UseManualTime();
BENCHMARK(BlocksByOneRow)->DenseRange(0, std::size(kBlockFormats) - 1)->UseManualTime();

}  // namespace
}  // namespace circlet::cpu
