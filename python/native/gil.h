#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <atomic>
#include <chrono>

namespace circlet::python {

// Lets other Python threads run while it lives.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) { in_python_.store(false, std::memory_order_relaxed); }
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

  // While Python exits, it ends a daemon thread that asks for the lock by unwinding its stack. That
  // would abort the process here, so the thread waits for the end instead.
  ~WithoutGil() {
    AwaitTurn();
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      while (true) pause();
    }
  }

 private:
  // A thread that calls a model in a loop holds the lock for a few microseconds at a time, and to
  // sleep on it and wake takes tens. So where another thread has just gone back, this one spins.
  static void AwaitTurn() {
    using Clock = std::chrono::steady_clock;
    constexpr std::chrono::microseconds kLongestSpin{20};
    if (!in_python_.exchange(true, std::memory_order_relaxed)) return;
    const Clock::time_point deadline = Clock::now() + kLongestSpin;
    while (Clock::now() < deadline) {
      if (in_python_.load(std::memory_order_relaxed)) continue;
      if (!in_python_.exchange(true, std::memory_order_relaxed)) return;
    }
  }

  static inline std::atomic<bool> in_python_ = false;  // Only a hint.
  PyThreadState* state_;
};

}  // namespace circlet::python
