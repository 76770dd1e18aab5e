#include "compiler/plan_scope.h"

#include <cstdint>

#include "compiler/compilation.h"
#include "compiler/operands.h"

namespace circlet {

PlanScope::PlanScope(const Compilation& compilation, int subgraph)
    : index_(subgraph),
      subgraph_(compilation.graph().subgraphs[subgraph]),
      operands_(DeclaredOperands(subgraph_, compilation.Results(subgraph))),
      lives_(operands_.size()) {
  for (const Operand& operand : operands_) lives_[operand.id].readers = operand.readers;
  for (size_t position = 0; position < subgraph_.nodes.size(); ++position) {
    for (const TensorId id : subgraph_.nodes[position].inputs) {
      if (id != kAbsent) lives_[id].needed = position + 1;
    }
    for (const TensorId id : subgraph_.nodes[position].outputs) lives_[id].ready = position + 1;
  }
  for (const TensorId id : compilation.Results(subgraph)) lives_[id].needed = SIZE_MAX;
}

Operand& PlanScope::ResetOperand(TensorId id) {
  Operand& operand = operands_[id];
  operand.shape = subgraph_.tensors[id].type.shape;
  operand.data = {};
  operand.readers = lives_[id].readers;
  return operand;
}

}  // namespace circlet
