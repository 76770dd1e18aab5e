#pragma once

// How a run's deadline reaches into a long step. A loop whose work can be far larger than its
// tensors counts that work, and every few million operations the thread asks its watcher whether
// to go on. The thread pool lends the caller's watcher to the workers, and brings what it throws
// back to the caller, so counting is also allowed in a task.

#include <cstdint>

#include "base/function.h"

namespace circlet {

// Throws to end the work. Any thread may call it.
using Watcher = FunctionRef<void()>;

// Adds roughly so many multiply-adds or comparisons to this thread's count. It costs a few
// cycles, so call it for a row or a tile. Throws what the watcher throws.
void CountWork(int64_t operations);

// The same for compiling a node, which takes about as long as this many multiply-adds.
inline void CountNode() { CountWork(1 << 16); }

// Asks the watcher now. Code that goes on after an error calls it, in case that was the watcher's.
void CheckWatcher();

// While it lives, `watcher`, which may be null, watches this thread.
class WatchScope {
 public:
  explicit WatchScope(const Watcher* watcher);
  WatchScope(const WatchScope&) = delete;
  WatchScope& operator=(const WatchScope&) = delete;
  ~WatchScope();

  static const Watcher* Current();

 private:
  const Watcher* outer_;
};

}  // namespace circlet
