#pragma once

#include <memory>
#include <vector>

#include "compiler/plan_scope.h"

namespace circlet {

// A session's tensors for one subgraph, apart from those in the arena. Subgraphs do not recurse,
// so one frame serves all calls and plans may point into it.
class Frame final : public PlanScope {
 public:
  Frame(const Compilation& compilation, int subgraph)
      : PlanScope(compilation, subgraph), values_(this->subgraph().tensors.size()) {}

  DynamicTensor& Value(TensorId id) override { return values_[id] ? *values_[id] : MakeValue(id); }
  void ResetVariables();

 private:
  DynamicTensor& MakeValue(TensorId id);

  std::vector<std::unique_ptr<DynamicTensor>> values_;
};

}  // namespace circlet
