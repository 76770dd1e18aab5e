#pragma once

#include <memory>

#include "circlet/options.h"

namespace circlet {

// Does for compiling what RunOptions does for a run. While it lives, this thread's calls that
// compile, make a session, select a signature or resize fail with kTimedOut or kCancelled when the
// options say so. The time counts from its construction.
class InterruptScope {
 public:
  explicit InterruptScope(RunOptions options);
  ~InterruptScope();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace circlet
