// Turns a sequence into steps. Matchers first claim groups of nodes to fuse; every other node gets
// the step of its own kernel.
#pragma once

#include <optional>
#include <vector>

#include "backend_api/backend.h"
#include "backends/cpu/machine/isa.h"

namespace circlet::cpu {

class KernelRegistry;
class Planner;

// Nodes that are planned together.
struct Group {
  std::vector<const BoundNode*> nodes;  // Unclaimed, in any order.
  UniqueFunction<void(Planner&)> plan;
  // Normally a group is planned in place of its last node, so only that node's outputs may be read
  // outside it. An early group is planned in place of its first node: any of its outputs may be
  // read, but all its inputs must be Ready there.
  bool early = false;
};

class Planner {
 public:
  Planner(const KernelRegistry& kernels, Isa isa, const Sequence& sequence, PlanBuilder& builder);

  Isa isa() const { return isa_; }
  const Sequence& sequence() const { return sequence_; }
  PlanBuilder& builder() const { return builder_; }

  // For matchers.
  bool Claimed(const BoundNode& node) const { return claimed_[sequence_.PositionOf(node)]; }
  // The one reader of a tensor that nothing else needs, if it is unclaimed. Otherwise null.
  const BoundNode* FusableConsumer(const Operand& tensor) const;
  // Whether `tensor` has its value by the time that `node` runs.
  bool Ready(const Operand& tensor, const BoundNode& node) const;

  void PlanAll();

 private:
  void Claim(Group group);

  const KernelRegistry& kernels_;
  Isa isa_;
  const Sequence& sequence_;
  PlanBuilder& builder_;
  std::vector<bool> claimed_;
  std::vector<UniqueFunction<void(Planner&)>> group_plans_;  // By position.
};

}  // namespace circlet::cpu
