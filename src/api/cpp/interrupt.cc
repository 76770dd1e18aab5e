#include "circlet/interrupt.h"

#include <chrono>
#include <utility>

#include "base/error.h"
#include "base/work_meter.h"
#include "runtime/interrupt.h"

namespace circlet {

struct InterruptScope::Impl {
  explicit Impl(RunOptions given) : options(std::move(given)) { interrupt.Arm(&options); }

  void operator()() const {
    try {
      interrupt.Check();
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kCancelled) Throw(error.code(), "compiling was cancelled");
      Fail(error.code(), "compiling timed out after {} s",
           std::chrono::duration<double>(options.timeout).count());
    }
  }

  RunOptions options;
  mutable Interrupt interrupt;
  Watcher watcher{*this};
  WatchScope scope{&watcher};
};

InterruptScope::InterruptScope(RunOptions options)
    : impl_(std::make_unique<Impl>(std::move(options))) {}

InterruptScope::~InterruptScope() = default;

}  // namespace circlet
