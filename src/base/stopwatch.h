#pragma once

// Timing by the steady clock, for the scheduler, the programs and the benchmarks.

#include <algorithm>
#include <chrono>
#include <vector>

namespace circlet {

inline double Milliseconds(std::chrono::steady_clock::duration time) {
  return std::chrono::duration<double, std::milli>(time).count();
}

inline double Microseconds(std::chrono::steady_clock::duration time) {
  return std::chrono::duration<double, std::micro>(time).count();
}

class Stopwatch {
 public:
  double ms() const { return Milliseconds(Clock::now() - start_); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

template <typename Action>
double MillisecondsOf(const Action& action) {
  const Stopwatch stopwatch;
  action();
  return stopwatch.ms();
}

// Sorts the values, of which there is at least one.
template <typename Values>
double Median(Values& values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

// Of at least `fewest_runs` runs, and as many more as start within `budget_ms`.
template <typename Action>
double MedianMilliseconds(const Action& action, size_t fewest_runs, double budget_ms = 0) {
  std::vector<double> times;
  for (const Stopwatch spent; times.size() < fewest_runs || spent.ms() < budget_ms;) {
    times.push_back(MillisecondsOf(action));
  }
  return Median(times);
}

}  // namespace circlet
