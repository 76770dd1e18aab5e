#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <vector>

#include "base/thread_pool.h"
#include "runtime/interrupt.h"
#include "runtime/observer.h"
#include "runtime/workspace.h"

namespace circlet {

// Runs the steps of a plan: in order, or, where the plan has stretches, as their inputs get ready.
class StepExecutor {
 public:
  StepExecutor(Workspace& workspace, Interrupt& interrupt);

  void Run(const Plan& plan);
  void Observe(StepObserver* observer) { observer_ = observer; }

 private:
  class Context;

  void RunStep(const Plan& plan, const Step& step, Context& context, int thread);
  void RunObserved(const Plan& plan, const Step& step, Context& context, int thread);

  void RunStretch(const Plan& plan, int begin, int end);
  void RunLane(const Plan& plan, int thread);
  int TakeReadyStep(const Plan& plan, int thread);
  void Complete(const Step& step);

  Workspace& workspace_;
  Interrupt& interrupt_;
  ThreadPool pool_;
  bool kernels_use_pool_;
  StepObserver* observer_ = nullptr;

  // The stretch in progress.
  std::mutex mutex_;
  std::vector<int> waiting_for_;  // By step.
  std::vector<int> ready_;
  std::exception_ptr failure_;
  std::atomic<int> ready_count_ = 0;
  std::atomic<int> unfinished_ = 0;  // Drops to 0 at once on a failure.
};

}  // namespace circlet
