#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "backends/cpu/machine/index.h"
#include "base/memory.h"

namespace circlet::cpu {

struct FloatPeakKernels {
  // Does nothing but independent multiply-adds on registers, and returns how many.
  double (*multiply_add)(int64_t rounds);
};

template <typename Work>
double Seconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Touches each cache line once, in several streams.
inline int ReadLines(const AlignedBytes& bytes) {
  constexpr Index kStreams = 4;
  const Index run = static_cast<Index>(bytes.size()) / kStreams;
  int sum = 0;
  for (Index i = 0; i < run; i += kAlignment) {
    for (Index stream = 0; stream < kStreams; ++stream)
      sum += std::to_integer<int>(bytes.data()[stream * run + i]);
  }
  return sum;
}

// Times `work`, which stands for `macs` multiply-adds, and reports its best rate as a share of the
// best rate of `peak`. The two alternate, so that both see the same clock speed.
template <typename Work>
void MeasureAgainstPeak(benchmark::State& state, double macs, double (*peak)(int64_t rounds),
                        const Work& work) {
  constexpr int64_t kPeakRounds = 10000;  // Some 20 microseconds.
  double best = 0;
  double best_peak = 0;
  for ([[maybe_unused]] auto _ : state) {
    double peak_macs = 0;
    const double peak_seconds = Seconds([&] { peak_macs = peak(kPeakRounds); });
    best_peak = std::max(best_peak, peak_macs / peak_seconds);
    const double seconds = Seconds(work);
    best = std::max(best, macs / seconds);
    state.SetIterationTime(seconds);
  }
  state.counters["GMAC/s"] = best / 1e9;
  state.counters["%peak"] = 100 * best / best_peak;
}

}  // namespace circlet::cpu
