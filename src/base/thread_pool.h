#pragma once

// Each thread starts on its own contiguous share of the tasks, so that consecutive steps find
// their rows in the same core's cache, and then takes from the ends of the others' shares. A job
// is over when its tasks are, so a worker that the system has not scheduled delays nobody.
// With no more tasks than threads, task i is the share of thread i.
// Workers spin briefly between jobs and then sleep. There are never more of them than usable cores.

#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/function.h"

namespace circlet {

// `thread` is below the pool's size, and no two tasks of a job run with the same one at once.
// The caller is thread 0. What a task throws reaches the caller. A task must not count on another
// running beside it.
using Task = FunctionRef<void(size_t task, int thread)>;

class ThreadPool {
 public:
  explicit ThreadPool(int threads);  // Counting the caller. Workers start with the first job.
  ~ThreadPool();

  int size() const { return size_; }

  // Runs tasks 0 to count - 1, for a count below 2^32. One caller at a time, and not from a task.
  void ParallelFor(size_t count, Task task);

 private:
  class Workers;
  int size_;
  std::unique_ptr<Workers> workers_;
};

// One turn of a wait loop. Gives the core away once the wait has lasted a few microseconds.
void SpinWait(uint32_t& turns);

}  // namespace circlet
