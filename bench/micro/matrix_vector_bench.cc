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

// The argument is the number of columns.
void MatrixVector(benchmark::State& state, DataType type) {
  const Index columns = state.range(0);
  const AlignedBytes weights(ByteSize(type, columns * kDepth));
  std::memset(weights.data(), 0x21, weights.size());
  const std::vector<float> scales(columns, 1.0f);
  const AlignedArray<float> row(kDepth), output(columns);
  const VectorProduct product = {.weights = weights.data(),
                                 .depth = kDepth,
                                 .columns = {0, columns},
                                 .row = row.data(),
                                 .row_scale = 1,
                                 .scales = scales.data(),
                                 .scale_step = 1,
                                 .range = {-1, 1},
                                 .output = output.data()};
  const VectorKernels& kernels = DotKernels<VectorKernels>(SelectIsa());
  const auto multiply = (type == DataType::kInt8   ? kernels.int8
                         : type == DataType::kInt4 ? kernels.int4
                                                   : kernels.int2)
                            .multiply;
  double least = 1e9, least_reading = 1e9;
  for ([[maybe_unused]] auto _ : state) {
    least_reading =
        std::min(least_reading, Seconds([&] { benchmark::DoNotOptimize(ReadLines(weights)); }));
    const double seconds = Seconds([&] { multiply(product); });
    least = std::min(least, seconds);
    state.SetIterationTime(seconds);
  }
  state.counters["GB/s"] = weights.size() / least / 1e9;
  state.counters["%peak"] = 100 * least_reading / least;
}

// Enough columns that even 2-bit weights are larger than most last-level caches.
void BeyondCaches(benchmark::internal::Benchmark* benchmark) {
  benchmark->Arg(192 * 1024)->UseManualTime()->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(MatrixVector, int8, DataType::kInt8)->Apply(BeyondCaches);
BENCHMARK_CAPTURE(MatrixVector, int4, DataType::kInt4)->Apply(BeyondCaches);
BENCHMARK_CAPTURE(MatrixVector, int2, DataType::kInt2)->Apply(BeyondCaches);

}  // namespace
}  // namespace circlet::cpu::hybrid
