#pragma once

#include "base/function.h"
#include "base/thread_pool.h"

namespace circlet {

// What a running step can ask of its session.
class StepContext {
 public:
  // See ThreadPool. `thread` is below PlanBuilder::threads(). When the parallel executor has the
  // threads busy with other steps, all tasks run here as thread 0.
  void ParallelFor(size_t count, Task task) const {
    if (pool_ != nullptr && count > 1) return pool_->ParallelFor(count, task);
    for (size_t i = 0; i < count; ++i) task(i, 0);
  }

  // Throws if the run is cancelled or past its deadline. A kernel whose work can be far larger
  // than its tensors calls it in an outer loop, outside any ParallelFor.
  virtual void CheckInterrupt() = 0;

 protected:
  explicit StepContext(ThreadPool* pool) : pool_(pool) {}
  ~StepContext() = default;

 private:
  ThreadPool* pool_;
};

// Runs on every run, so it allocates nothing. It fails by throwing; the executor adds the node.
using StepFunction = UniqueFunction<void(StepContext&)>;

}  // namespace circlet
