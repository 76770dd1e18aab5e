#pragma once

#include <algorithm>
#include <chrono>

#include "circlet/interrupt.h"
#include "errors.h"
#include "gil.h"

namespace circlet::python {

// Ctrl-C, and the timeout unless it is 0.
inline RunOptions LimitsOf(double timeout_seconds) {
  const std::chrono::duration<double> timeout(timeout_seconds);
  return {std::chrono::ceil<std::chrono::nanoseconds>(timeout), SignalRaised};
}

// For the length of a call that may compile: other threads run, and Ctrl-C or the timeout stops it.
class Compiling {
 public:
  explicit Compiling(double timeout_seconds)
      : scope_(LimitsOf(timeout_seconds == 0 ? 0 : std::max(timeout_seconds, kLeastSeconds))) {}

 private:
  // A timeout that suits the frames of a video would be too short to load their model.
  static constexpr double kLeastSeconds = 1;

  InterruptScope scope_;
  WithoutGil released_;
};

}  // namespace circlet::python
