#pragma once

// A resource variable of one type and shape need not be copied by each READ_VARIABLE and
// ASSIGN_VARIABLE. Lifted, it is a hidden input and a hidden result of every subgraph that uses it,
// and the session ties the two as it does a caller's state.

#include <string>
#include <vector>

#include "graph/graph.h"

namespace circlet {

struct VariableUse {
  int variable = 0;
  TensorId before = kAbsent;  // Its value when the subgraph first uses it. No node writes it.
  TensorId after = kAbsent;   // Its new value, if the subgraph assigns one.
  std::string unassigned_error = {};  // Empty unless the subgraph reads `before`.
};

struct LiftedVariables {
  std::vector<TensorType> types;
  std::vector<std::vector<VariableUse>> uses;  // By subgraph.
};

LiftedVariables LiftVariables(Graph& graph);

}  // namespace circlet
