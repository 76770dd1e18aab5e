#include "runtime/interrupt.h"

#include "base/error.h"

namespace circlet {
namespace {

// The caller's test may be costly: Python's takes the interpreter's lock.
constexpr std::chrono::milliseconds kPollInterval{20};

}  // namespace

void Interrupt::Arm(const RunOptions* options) {
  cancelled_.store(false, std::memory_order_relaxed);
  const bool watched =
      options != nullptr && (options->timeout.count() != 0 || options->should_stop);
  options_ = watched ? options : nullptr;
  if (!watched) return;
  start_ = Clock::now();
  next_poll_ = start_ + kPollInterval;
  caller_ = std::this_thread::get_id();
}

void Interrupt::CheckEverything() {
  if (options_ != nullptr) {
    const Clock::time_point now = Clock::now();
    if (options_->timeout.count() != 0 && now - start_ >= options_->timeout) {
      Fail(ErrorCode::kTimedOut, "the run timed out after {} s",
           std::chrono::duration<double>(options_->timeout).count());
    }
    if (options_->should_stop && std::this_thread::get_id() == caller_ && now >= next_poll_) {
      next_poll_ = now + kPollInterval;
      if (options_->should_stop()) Cancel();
    }
  }
  if (cancelled_.load(std::memory_order_relaxed))
    Throw(ErrorCode::kCancelled, "the run was cancelled");
}

}  // namespace circlet
