// Shares a step's work among threads.
#pragma once

#include <algorithm>
#include <string_view>

#include "backend_api/plan_builder.h"
#include "backends/cpu/machine/index.h"

namespace circlet::cpu {

// Splits `count` like items into at most one task for each thread.
class Tasks {
 public:
  Tasks() = default;
  // `cycles` is a rough cost of one item.
  Tasks(const PlanBuilder& builder, Index count, double cycles) : count_(count) {
    // Below this, moving the data to another core costs more than the core saves.
    constexpr double kLeastCycles = 12'000;
    const double most = static_cast<double>(std::min<Index>(builder.threads(), count));
    tasks_ = static_cast<Index>(std::max(1.0, std::min(cycles * count / kLeastCycles, most)));
  }

  Index size() const { return tasks_; }

  // Calls work(items, task).
  template <typename Work>
  void Run(StepContext& context, const Work& work) const {
    if (tasks_ == 1) return work(Interval{0, count_}, Index{0});
    context.ParallelFor(tasks_, [&](size_t task, int) {
      work(Interval{0, count_}.Part(static_cast<Index>(task), tasks_), static_cast<Index>(task));
    });
  }

 private:
  Index count_ = 0;
  Index tasks_ = 1;
};

// Scratch memory with an aligned part for each task.
class TaskScratch : public ThreadScratch {
 public:
  TaskScratch() = default;
  TaskScratch(PlanBuilder& builder, Index tasks, Index bytes)
      : ThreadScratch(builder.ScratchForThreads(tasks, bytes)) {}
};

inline void AddStep(PlanBuilder& builder, std::string_view kernel, const BoundNode& node,
                    StepFunction run) {
  const BoundNode* const nodes[] = {&node};
  builder.AddStep(kernel, nodes, std::move(run));
}

}  // namespace circlet::cpu
