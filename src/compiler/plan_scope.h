#pragma once

#include <vector>

#include "backend_api/buffer.h"
#include "graph/bound_node.h"

namespace circlet {

class Compilation;

// A subgraph as planning sees it: when each tensor is made and last needed, and where the session
// keeps those that lie outside the arena.
class PlanScope {
 public:
  int index() const { return index_; }
  const Subgraph& subgraph() const { return subgraph_; }

  // A constant shows its data and a variable its state. Others have no bytes until they are sized.
  virtual DynamicTensor& Value(TensorId id) = 0;

  // Whether the tensor has its value before the node at `position` runs.
  bool ReadyBefore(TensorId id, size_t position) const { return lives_[id].ready <= position; }
  // Whether anything needs it once the nodes before `position` have run.
  bool NeededFrom(TensorId id, size_t position) const { return lives_[id].needed > position; }

  // Working space for planning.
  std::vector<Operand>& operands() { return operands_; }
  // Makes an operand that is not a constant as the model declares it again.
  Operand& ResetOperand(TensorId id);

 protected:
  PlanScope(const Compilation& compilation, int subgraph);
  ~PlanScope() = default;

 private:
  struct Life {
    size_t ready = 0;   // One past the position of its producer.
    size_t needed = 0;  // One past the position of its last reader.
    int readers = 0;
  };

  int index_;
  const Subgraph& subgraph_;
  std::vector<Operand> operands_;
  std::vector<Life> lives_;
};

}  // namespace circlet
