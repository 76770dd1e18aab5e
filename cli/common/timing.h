#pragma once

#include <span>

#include "base/function.h"
#include "base/stopwatch.h"

namespace circlet::cli {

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
