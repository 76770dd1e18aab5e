#include "compiler/planner.h"
#include "base/work_meter.h"

#include <algorithm>
#include <optional>
#include <unordered_set>

#include "compiler/custom_kernel.h"
#include "compiler/evaluator.h"
#include "compiler/operands.h"
#include "compiler/placer.h"
#include "ops/unknown.h"

namespace circlet {
namespace {

// Room for a mask or a table of positions that follows from the shapes; each plan has its own.
constexpr size_t kFoldedBytes = size_t{1} << 20;

// Planning keeps tables with an entry for each channel, row or matrix, which no budget counts. So
// a tensor with more of those than would fit the limit is refused first, even if it would be fused.
void RequireRoomToPlan(const Operand& tensor, size_t limit) {
  if (tensor.constant() || tensor.elements() == 0) return;
  int64_t entries = tensor.shape.Product(0, tensor.rank() - 2);
  for (const int64_t size : tensor.shape.dims()) entries = std::max(entries, size);
  if (ByteSize(tensor.dtype, entries) <= limit) return;
  Fail(ErrorCode::kOutOfMemory, "{} needs {} bytes, which is over the memory limit of {}", tensor,
       tensor.bytes(), limit);
}

// Infers shapes node by node and folds what follows from them, until the segment must end.
class SegmentPlanner {
 public:
  SegmentPlanner(PlanContext& context, PlanScope& scope, Plan& plan, Knowledge knowledge)
      : context_(context), scope_(scope), plan_(plan), knowledge_(knowledge) {}

  bool FindSegment() {
    const std::vector<Node>& nodes = scope_.subgraph().nodes;
    for (bool more = true; more && plan_.end < nodes.size();) {
      CountNode();
      const Node& node = nodes[plan_.end];
      try {
        more = Take(node);
      } catch (...) {
        RethrowAt(ToString(node));
      }
    }
    return plan_.end > plan_.begin;
  }

  void Lower() {
    std::vector<Placement*> placements;
    placements.reserve(to_run_.size());
    for (const BoundNode& node : to_run_) {
      placements.push_back(&plan_.placements[&node.node() - &scope_.subgraph().nodes[plan_.begin]]);
    }
    Lowering lowering(context_, scope_, plan_);
    PlaceAndLower(context_, plan_, to_run_, placements, lowering);
    std::vector<const Operand*> results;
    for (const Placement& placement : plan_.placements) {
      for (const TensorId id : placement.node->outputs) {
        if (scope_.NeededFrom(id, plan_.end)) results.push_back(&scope_.operands()[id]);
      }
    }
    lowering.Finish(results);
  }

 private:
  // Adds the node to the segment if it can be, and says whether another may follow.
  bool Take(const Node& node) {
    const bool is_first = plan_.end == plan_.begin;
    const bool control_flow = node.op.traits().control_flow;
    if (control_flow && !is_first) return false;
    const BoundNode bound = Bind(node);
    const size_t guards = plan_.guards.size();
    const std::optional<Shapes> shapes = Infer(bound, is_first && knowledge_ == Knowledge::kValues);
    if (!shapes) return false;

    ++plan_.end;
    if (control_flow) {
      plan_.control_flow = &node;
      plan_.guards.clear();
    } else if (shapes->at_run_time()) {
      plan_.sized_at_run_time = true;
      to_run_.push_back(bound);
    } else {
      SetOutputShapes(node, *shapes, scope_.operands());
      if (!Fold(bound)) to_run_.push_back(bound);
    }
    RecordShapes(bound);
    if (!control_flow) CheckSizes(node, !shapes->at_run_time());
    // A node that was planned for a value stands alone, so the rest is planned only for its shape.
    return !shapes->at_run_time() && plan_.guards.size() == guards;
  }

  BoundNode Bind(const Node& node) {
    for (const TensorId id : node.inputs) {
      if (id == kAbsent || scope_.subgraph().tensors[id].constant()) continue;
      if (!scope_.ReadyBefore(id, plan_.begin) || !entered_.insert(id).second) continue;
      const DynamicTensor& value = scope_.Value(id);
      SetShape(scope_.ResetOperand(id), value.shape());
      plan_.guards.push_back({&value, value.shape()});
    }
    for (const TensorId id : node.outputs) scope_.ResetOperand(id);
    return {context_.compilation().graph(), scope_.index(), node, scope_.operands().data()};
  }

  // Nothing, if the node needs a value that cannot be had yet.
  std::optional<Shapes> Infer(const BoundNode& node, bool values_at_hand) {
    if (node.Is<ApplicationOp>()) return InferCustomShapes(context_, node);
    for (;;) {
      try {
        return node.op().Infer(node);
      } catch (const ValueNeeded& needed) {
        if (!values_at_hand) return std::nullopt;
        const DynamicTensor& value = scope_.Value(needed.tensor());
        const std::span<const std::byte> copy = Keep(AlignedBytes::CopyOf(value.bytes()));
        scope_.operands()[needed.tensor()].data = copy;
        plan_.guards.push_back({&value, value.shape(), copy});
      }
    }
  }

  bool Fold(const BoundNode& node) {
    const OpTraits& traits = node.op().traits();
    const size_t bytes = OutputBytes(node);
    const bool known = bytes == 0 || traits.shape_only || HasOnlyConstantInputs(node);
    if (traits.stateful || !known || bytes > kFoldedBytes) return false;
    if (!evaluator_) {
      const Compilation& compilation = context_.compilation();
      const CompiledBackend& reference = compilation.backends()[compilation.reference_backend()];
      evaluator_.emplace(*reference.backend, *reference.context);
    }
    std::vector<AlignedBytes> values;
    if (!evaluator_->Evaluate(node, values)) return false;
    std::vector<Operand>& operands = scope_.operands();
    for (size_t i = 0; i < values.size(); ++i)
      operands[node.node().outputs[i]].data = Keep(std::move(values[i]));
    // Without this, a SHAPE node would keep its input from being fused away.
    for (const TensorId id : node.node().inputs) {
      if (id != kAbsent && !operands[id].constant()) --operands[id].readers;
    }
    return true;
  }

  std::span<const std::byte> Keep(AlignedBytes bytes) {
    const auto kept = std::make_shared<const AlignedBytes>(std::move(bytes));
    plan_.constants.push_back(kept);
    return kept->span();
  }

  void CheckSizes(const Node& node, bool outputs_sized) const {
    const size_t limit = context_.compilation().options().memory_limit;
    for (const auto* ids : {&node.inputs, &node.outputs}) {
      if (ids == &node.outputs && !outputs_sized) return;
      for (const TensorId id : *ids) {
        if (id != kAbsent) RequireRoomToPlan(scope_.operands()[id], limit);
      }
    }
  }

  void RecordShapes(const BoundNode& node) {
    Placement& placement = plan_.placements.emplace_back(Placement{&node.node()});
    placement.input_shapes.resize(node.input_count());
    for (int i = 0; i < node.input_count(); ++i) {
      if (const Operand* input = node.OptionalInput(i)) placement.input_shapes[i] = input->shape;
    }
    for (int i = 0; i < node.output_count(); ++i)
      placement.output_shapes.push_back(node.Output(i).shape);
  }

  PlanContext& context_;
  PlanScope& scope_;
  Plan& plan_;
  Knowledge knowledge_;
  std::unordered_set<TensorId> entered_;
  std::vector<BoundNode> to_run_;
  std::optional<Evaluator> evaluator_;
};

}  // namespace

std::unique_ptr<Plan> PlanSegment(PlanContext& context, PlanScope& scope, size_t begin,
                                  Knowledge knowledge) {
  auto plan = std::make_unique<Plan>();
  plan->subgraph = scope.index();
  plan->begin = plan->end = begin;
  SegmentPlanner planner(context, scope, *plan, knowledge);
  if (!planner.FindSegment()) return nullptr;
  if (plan->control_flow == nullptr) planner.Lower();
  return plan;
}

}  // namespace circlet
