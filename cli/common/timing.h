#pragma once

#include <chrono>
#include <span>

#include "base/function.h"

namespace circlet::cli {

class Stopwatch {
 public:
  double ms() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

struct Timings {
  int runs;
  double min_ms;
  double median_ms;
  double p99_ms;
};

// Warms up, then times each run. With `runs` 0, as many as take about a second.
Timings TimeRuns(FunctionRef<void()> run, int runs);

// Sorts the times, which are milliseconds and at least one.
Timings Summarize(std::span<float> times);

}  // namespace circlet::cli
