#pragma once

#include <vector>

#include "compiler/passes/lift_variables.h"
#include "runtime/frame.h"

namespace circlet {

// A session's values for the variables that the compiler has lifted.
class Variables {
 public:
  explicit Variables(const LiftedVariables& lifted)
      : lifted_(lifted), values_(lifted.types.size()) {}

  // Shows them to a new frame. They never move.
  void ShowTo(Frame& frame);
  // After a run of the frame's subgraph: takes the new values that were not made in place. Throws
  // if it has read one that was never assigned.
  void Commit(Frame& frame);
  void Reset();

 private:
  struct Value {
    AlignedBytes bytes;
    bool assigned = false;
  };

  const LiftedVariables& lifted_;
  std::vector<Value> values_;
};

}  // namespace circlet
