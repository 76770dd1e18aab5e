// Matrix-vector products are bound by memory, so their peak is the rate of merely reading the
// weights.
#include <algorithm>
#include <cstring>
#include <vector>

#include "backends/cpu/kernels/matrix_vector.h"
#include "backends/cpu/machine/dispatch.h"
#include "base/memory.h"
#include "peak.h"

namespace circlet::cpu::hybrid {
namespace {

constexpr Index kDepth = 2048;
constexpr Index kBlock = 32;
constexpr Index kCacheLine = 64;

// Touches each cache line once, in several streams.
int ReadLines(const AlignedBytes& bytes) {
  constexpr Index kStreams = 4;
  const Index run = static_cast<Index>(bytes.size()) / kStreams;
  int sum = 0;
  for (Index i = 0; i < run; i += kCacheLine) {
    for (Index stream = 0; stream < kStreams; ++stream) {
      sum += std::to_integer<int>(bytes.data()[stream * run + i]);
    }
  }
  return sum;
}

// The argument is the number of columns.
void MatrixVector(benchmark::State& state, DataType type, bool blockwise) {
  const bool scaled_blocks = blockwise && (type == DataType::kInt8 || type == DataType::kInt4);
  const Index columns = state.range(0), blocks = columns * kDepth / kBlock;
  const AlignedBytes weights(ByteSize(type, columns * kDepth));
  std::memset(weights.data(), 0x21, weights.size());
  const std::vector<float> scales(scaled_blocks ? blocks : columns, 1.0f);
  const AlignedArray<float> row(PreparedFloats(kDepth)), output(columns);
  const VectorProduct product = {.weights = weights.data(),
                                 .depth = kDepth,
                                 .columns = {0, columns},
                                 .row = row.data(),
                                 .row_scale = 1,
                                 .scales = scales.data(),
                                 .scale_step = 1,
                                 .block = kBlock,
                                 .range = {-1, 1},
                                 .output = output.data()};
  const VectorKernels& kernels = DotKernels<VectorKernels>(SelectIsa());
  auto multiply = (type == DataType::kInt4 ? kernels.int4 : kernels.int8).multiply;
  if (blockwise) {
    const BlockFormat format = BlockFormatOf(type, SelectIsa());
    format.prepare(std::vector(kDepth, 1.0f).data(), kDepth, kBlock, row.data());
    multiply = format.multiply;
  }
  double least = 1e9, least_reading = 1e9;
  for ([[maybe_unused]] auto _ : state) {
    least_reading =
        std::min(least_reading, Seconds([&] { benchmark::DoNotOptimize(ReadLines(weights)); }));
    const double seconds = Seconds([&] { multiply(product); });
    least = std::min(least, seconds);
    state.SetIterationTime(seconds);
  }
  const double bytes = 1.0 * weights.size() + (scaled_blocks ? scales.size() * sizeof(float) : 0);
  state.counters["GB/s"] = bytes / least / 1e9;
  state.counters["%peak"] = 100 * (bytes / least) / (weights.size() / least_reading);
}

// Enough columns that even 4-bit weights are larger than most last-level caches.
void BeyondCaches(benchmark::internal::Benchmark* benchmark) {
  benchmark->Arg(96 * 1024)->UseManualTime()->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(MatrixVector, int8, DataType::kInt8, false)->Apply(BeyondCaches);
BENCHMARK_CAPTURE(MatrixVector, int4, DataType::kInt4, false)->Apply(BeyondCaches);
BENCHMARK_CAPTURE(MatrixVector, block_int8, DataType::kInt8, true)->Apply(BeyondCaches);
BENCHMARK_CAPTURE(MatrixVector, block_int4, DataType::kInt4, true)->Apply(BeyondCaches);
BENCHMARK_CAPTURE(MatrixVector, ggml_q8, DataType::kGgmlQ8, true)->Apply(BeyondCaches);
BENCHMARK_CAPTURE(MatrixVector, ggml_q4, DataType::kGgmlQ4, true)->Apply(BeyondCaches);

}  // namespace
}  // namespace circlet::cpu::hybrid
