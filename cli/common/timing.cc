#include "common/timing.h"

#include <algorithm>
#include <vector>

#include "base/checked.h"

namespace circlet::cli {
namespace {

// Long enough for the caches to fill, the workers to start and the clock rate to settle.
constexpr double kWarmUpMs = 100;
constexpr double kDefaultMs = 1000;
constexpr double kFewestDefaultRuns = 5;
constexpr double kMostDefaultRuns = 10'000;  // Their times would otherwise show in the peak memory.

}  // namespace

Timings TimeRuns(FunctionRef<void()> run, int runs) {
  const Stopwatch warming;
  int warm_runs = 0;
  do {
    run();
    ++warm_runs;
  } while (warming.ms() < kWarmUpMs);
  if (runs == 0) {
    runs = static_cast<int>(
        std::clamp(kDefaultMs * warm_runs / warming.ms(), kFewestDefaultRuns, kMostDefaultRuns));
  }
  std::vector<float> times(runs);
  for (float& time : times) time = static_cast<float>(MillisecondsOf(run));
  return Summarize(times);
}

Timings Summarize(std::span<float> times) {
  const auto runs = static_cast<int>(times.size());
  const double median = Median(times);
  return {runs, times[0], median, times[CeilDiv(int64_t{runs} * 99, 100) - 1]};
}

}  // namespace circlet::cli
