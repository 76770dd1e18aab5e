#include "compiler/placer.h"

#include <algorithm>

#include "base/work_meter.h"
#include "compiler/operands.h"
#include "compiler/unsupported.h"

namespace circlet {
namespace {

class Placer {
 public:
  Placer(PlanContext& context, const Plan& plan, std::span<const BoundNode> nodes,
         std::span<Placement* const> placements, Lowering& lowering)
      : context_(context),
        compilation_(context.compilation()),
        plan_(plan),
        nodes_(nodes),
        placements_(placements),
        lowering_(lowering) {}

  void Run() {
    for (size_t i = 0; i < nodes_.size(); ++i) Place(i);
    for (size_t begin = 0, end = 0; begin < nodes_.size(); begin = end) {
      while (end < nodes_.size() && placements_[end]->backend == placements_[begin]->backend) ++end;
      Lower(begin, end);
    }
  }

 private:
  Support Ask(int backend, size_t index) const {
    const BoundNode& node = nodes_[index];
    const CompiledBackend& entry = compilation_.backends()[backend];
    if (const std::string& why = context_.WhyDisabled(backend); !why.empty())
      return Support::No(why);
    Support listed = InTable(*entry.backend, node.graph().subgraphs[node.subgraph()], node.node());
    if (!listed) return listed;
    if (backend != compilation_.reference_backend()) {
      const bool is_last = index + 1 == nodes_.size();
      if (is_last && plan_.sized_at_run_time)
        return Support::No("its outputs are sized as it runs");
      if (HasEmptyOperand(node)) return Support::No("an operand is empty");
    }
    try {
      return entry.context->Supports(node);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kOutOfMemory) throw;
      return Support::No(error.what());
    }
  }

  // Goes on from the back ends that have refused the node so far.
  void Place(size_t index) {
    CountNode();
    Placement& placement = *placements_[index];
    const std::vector<int> candidates = compilation_.Candidates(plan_.subgraph, *placement.node);
    while (placement.refusals.size() < candidates.size()) {
      placement.backend = candidates[placement.refusals.size()];
      Support support = Ask(placement.backend, index);
      if (support) return;
      placement.refusals.push_back({placement.backend, std::move(support.refusal)});
    }
    std::vector<std::string> reasons;
    reasons.reserve(placement.refusals.size());
    for (const Placement::Refusal& refusal : placement.refusals) {
      reasons.push_back(
          Format("{}: {}", compilation_.backends()[refusal.backend].id, refusal.reason));
    }
    Fail(ErrorCode::kUnsupported, "Unsupported operator: {} in {} ({})", placement.node->op_name(),
         placement.node->name, Join(reasons, "; "));
  }

  // A sequence that fails is halved until the node at fault stands alone.
  void Lower(size_t begin, size_t end) {
    const int backend = placements_[begin]->backend;
    std::string failure;
    try {
      return lowering_.AddSequence(backend, nodes_.subspan(begin, end - begin));
    } catch (const Error& error) {
      CheckWatcher();
      const CompiledBackend& entry = compilation_.backends()[backend];
      const bool host_is_full = error.code() == ErrorCode::kOutOfMemory && entry.built_in;
      const bool no_other =
          backend == compilation_.reference_backend() || compilation_.IsSoleChoice(backend);
      if (end - begin == 1 && (host_is_full || no_other)) {
        const std::string node = ToString(nodes_[begin].node());
        RethrowAt(entry.built_in ? node : Format("{} on back end '{}'", node, entry.id));
      }
      failure = error.what();
    }
    if (end - begin > 1) {
      Lower(begin, (begin + end) / 2);
      return Lower((begin + end) / 2, end);
    }
    compilation_.Warn(Format("back end '{}' could not prepare {}: {}",
                             compilation_.backends()[backend].id, nodes_[begin].node(), failure));
    placements_[begin]->refusals.push_back({backend, "could not prepare it: " + failure});
    Place(begin);
    Lower(begin, end);
  }

  PlanContext& context_;
  Compilation& compilation_;
  const Plan& plan_;
  std::span<const BoundNode> nodes_;
  std::span<Placement* const> placements_;
  Lowering& lowering_;
};

}  // namespace

void PlaceAndLower(PlanContext& context, const Plan& plan, std::span<const BoundNode> nodes,
                   std::span<Placement* const> placements, Lowering& lowering) {
  Placer(context, plan, nodes, placements, lowering).Run();
}

}  // namespace circlet
