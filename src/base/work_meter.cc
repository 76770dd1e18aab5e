#include "base/work_meter.h"

#include <utility>

namespace circlet {
namespace {

// A tenth of a millisecond for vector kernels, against which reading the clock is nothing.
constexpr int64_t kOperationsPerCheck = 1 << 22;

struct Meter {
  const Watcher* watcher = nullptr;
  int64_t operations = 0;
};

thread_local Meter meter;

}  // namespace

void CountWork(int64_t operations) {
  Meter& mine = meter;
  if (operations < kOperationsPerCheck - mine.operations) {
    mine.operations += operations;
    return;
  }
  // The count stays due if the watcher throws, so this thread's remaining tasks end at once.
  mine.operations = kOperationsPerCheck;
  if (mine.watcher != nullptr) (*mine.watcher)();
  mine.operations = 0;
}

void CheckWatcher() { CountWork(kOperationsPerCheck); }

WatchScope::WatchScope(const Watcher* watcher) : outer_(std::exchange(meter.watcher, watcher)) {}

WatchScope::~WatchScope() { meter.watcher = outer_; }

const Watcher* WatchScope::Current() { return meter.watcher; }

}  // namespace circlet
