#include "runtime/executor.h"

#include <algorithm>
#include "base/work_meter.h"

namespace circlet {
namespace {

constexpr int kNoStep = -1;

int PoolSize(const Compilation& compilation) {
  return std::max(compilation.threads(),
                  compilation.options().executor == Executor::kParallel ? 2 : 1);
}

}  // namespace

class StepExecutor::Context final : public StepContext {
 public:
  Context(ThreadPool* pool, Interrupt& interrupt) : StepContext(pool), interrupt_(interrupt) {}
  void CheckInterrupt() override { interrupt_.Check(); }

 private:
  Interrupt& interrupt_;
};

StepExecutor::StepExecutor(Workspace& workspace, Interrupt& interrupt)
    : workspace_(workspace),
      interrupt_(interrupt),
      pool_(PoolSize(workspace.compilation())),
      kernels_use_pool_(workspace.compilation().threads() > 1) {}

inline void StepExecutor::RunStep(const Plan& plan, const Step& step, Context& context,
                                  int thread) {
  interrupt_.Check();
  try {
    if (observer_ != nullptr) return RunObserved(plan, step, context, thread);
    step.run(context);
  } catch (...) {
    RethrowAt(step.nodes.empty() ? step.kernel : ToString(*step.nodes[0]));
  }
}

void StepExecutor::RunObserved(const Plan& plan, const Step& step, Context& context, int thread) {
  const auto start = std::chrono::steady_clock::now();
  step.run(context);
  if (step.backend != kNoBackend) workspace_.Instance(step.backend).Wait();
  const auto end = std::chrono::steady_clock::now();
  const std::lock_guard lock(mutex_);
  observer_->OnStep(plan, step, start, end, thread);
}

void StepExecutor::Run(const Plan& plan) {
  const auto check = [this] { interrupt_.Check(); };
  const Watcher watcher = check;
  const WatchScope scope(&watcher);
  Context context(kernels_use_pool_ ? &pool_ : nullptr, interrupt_);
  if (plan.stretch_ends.empty()) {
    for (const Step& step : plan.steps) RunStep(plan, step, context, 0);
    return;
  }
  int begin = 0;
  for (const int end : plan.stretch_ends) {
    if (end - begin == 1) {
      RunStep(plan, plan.steps[begin], context, 0);
    } else {
      RunStretch(plan, begin, end);
    }
    begin = end;
  }
}

void StepExecutor::RunStretch(const Plan& plan, int begin, int end) {
  waiting_for_.resize(std::max(waiting_for_.size(), plan.steps.size()));
  ready_.clear();
  ready_.reserve(end - begin);
  for (int step = end - 1; step >= begin; --step) {
    waiting_for_[step] = plan.steps[step].predecessors;
    if (waiting_for_[step] == 0) ready_.push_back(step);
  }
  ready_count_ = static_cast<int>(ready_.size());
  unfinished_ = end - begin;
  // No lane ends before the stretch does, so the workers leave at least one to the caller.
  pool_.ParallelFor(pool_.size(), [&](size_t /*lane*/, int thread) { RunLane(plan, thread); });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void StepExecutor::RunLane(const Plan& plan, int thread) {
  Context context(nullptr, interrupt_);
  for (uint32_t turns = 0; unfinished_ > 0;) {
    const int step = ready_count_ > 0 ? TakeReadyStep(plan, thread) : kNoStep;
    if (step == kNoStep) {
      SpinWait(turns);
      continue;
    }
    turns = 0;
    try {
      RunStep(plan, plan.steps[step], context, thread);
      Complete(plan.steps[step]);
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
      unfinished_ = 0;
    }
  }
}

// The step that got ready last, whose inputs are likely in this core's cache.
int StepExecutor::TakeReadyStep(const Plan& plan, int thread) {
  const std::lock_guard lock(mutex_);
  const auto found = std::find_if(ready_.rbegin(), ready_.rend(), [&](int step) {
    return thread == 0 || !plan.steps[step].on_caller;
  });
  if (found == ready_.rend()) return kNoStep;
  const int step = *found;
  ready_.erase(std::next(found).base());
  --ready_count_;
  return step;
}

void StepExecutor::Complete(const Step& step) {
  const std::lock_guard lock(mutex_);
  for (const int successor : step.successors) {
    if (--waiting_for_[successor] != 0) continue;
    ready_.push_back(successor);
    ++ready_count_;
  }
  --unfinished_;
}

}  // namespace circlet
