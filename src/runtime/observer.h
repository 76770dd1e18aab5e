#pragma once

#include <chrono>

#include "compiler/plan.h"

namespace circlet {

// Hears of each step of a run. Devices are waited for after every step, so that its time is its
// own.
class StepObserver {
 public:
  using Time = std::chrono::steady_clock::time_point;

  // Calls do not overlap, but under the parallel executor they come from any of its threads.
  // The plan and the step may be gone after the call.
  virtual void OnStep(const Plan& plan, const Step& step, Time start, Time end, int thread) = 0;

 protected:
  ~StepObserver() = default;
};

}  // namespace circlet
