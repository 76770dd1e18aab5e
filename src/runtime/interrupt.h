#pragma once

#include <atomic>
#include <chrono>
#include <thread>

#include "circlet/options.h"

namespace circlet {

// The reasons to end a run early: Cancel, the deadline, and the caller's own test.
class Interrupt {
 public:
  // Begins a run on this thread. `options` may be null, and must last until the run ends.
  void Arm(const RunOptions* options);
  void Cancel() { cancelled_.store(true, std::memory_order_relaxed); }

  // Throws kCancelled or kTimedOut. Any thread of the run may call it.
  void Check() {
    if (options_ != nullptr || cancelled_.load(std::memory_order_relaxed)) CheckEverything();
  }

 private:
  using Clock = std::chrono::steady_clock;

  void CheckEverything();

  std::atomic<bool> cancelled_ = false;
  const RunOptions* options_ = nullptr;
  Clock::time_point start_;
  std::chrono::nanoseconds next_poll_{};
  std::thread::id caller_;
};

}  // namespace circlet
