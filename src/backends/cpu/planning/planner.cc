#include "backends/cpu/planning/planner.h"

#include <algorithm>

#include "backends/cpu/planning/registry.h"

namespace circlet::cpu {

Planner::Planner(const KernelRegistry& kernels, Isa isa, const Sequence& sequence,
                 PlanBuilder& builder)
    : kernels_(kernels),
      isa_(isa),
      sequence_(sequence),
      builder_(builder),
      claimed_(sequence.nodes().size()),
      group_plans_(sequence.nodes().size()) {}

const BoundNode* Planner::FusableConsumer(const Operand& tensor) const {
  const BoundNode* consumer = sequence_.SoleConsumer(tensor);
  return consumer != nullptr && !Claimed(*consumer) ? consumer : nullptr;
}

bool Planner::Ready(const Operand& tensor, const BoundNode& node) const {
  const BoundNode* producer = sequence_.Producer(tensor);
  return producer == nullptr || producer < &node;
}

void Planner::Claim(Group group) {
  for (const BoundNode* node : group.nodes) claimed_[sequence_.PositionOf(*node)] = true;
  const auto [first, last] = std::minmax_element(group.nodes.begin(), group.nodes.end());
  group_plans_[sequence_.PositionOf(group.early ? **first : **last)] = std::move(group.plan);
}

void Planner::PlanAll() {
  for (const Matcher match : kernels_.matchers()) {
    for (const BoundNode& node : sequence_.nodes()) {
      if (Claimed(node)) continue;
      if (std::optional<Group> group = match(node, *this)) Claim(std::move(*group));
    }
  }
  for (const BoundNode& node : sequence_.nodes()) {
    if (const auto& plan = group_plans_[sequence_.PositionOf(node)]) {
      plan(*this);
    } else if (!Claimed(node)) {
      kernels_.Find(node, isa_)(node, *this);
    }
  }
}

}  // namespace circlet::cpu
