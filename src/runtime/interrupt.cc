#include "runtime/interrupt.h"

#include <ctime>

#include "base/error.h"

namespace circlet {
namespace {

// The caller's test may be costly: Python's takes the interpreter's lock.
constexpr std::chrono::milliseconds kPollInterval{20};

// Right to a few milliseconds, and far cheaper than the steady clock, which small steps notice.
std::chrono::nanoseconds CoarseTime() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

}  // namespace

void Interrupt::Arm(const RunOptions* options) {
  cancelled_.store(false, std::memory_order_relaxed);
  const bool watched =
      options != nullptr && (options->timeout.count() != 0 || options->should_stop);
  options_ = watched ? options : nullptr;
  if (!watched) return;
  if (options->timeout.count() != 0) start_ = Clock::now();
  next_poll_ = CoarseTime() + kPollInterval;
  caller_ = std::this_thread::get_id();
}

void Interrupt::CheckEverything() {
  if (options_ != nullptr) {
    if (options_->timeout.count() != 0 && Clock::now() - start_ >= options_->timeout) {
      Fail(ErrorCode::kTimedOut, "the run timed out after {} s",
           std::chrono::duration<double>(options_->timeout).count());
    }
    if (options_->should_stop && std::this_thread::get_id() == caller_ &&
        CoarseTime() >= next_poll_) {
      next_poll_ = CoarseTime() + kPollInterval;
      if (options_->should_stop()) Cancel();
    }
  }
  if (cancelled_.load(std::memory_order_relaxed))
    Throw(ErrorCode::kCancelled, "the run was cancelled");
}

}  // namespace circlet
