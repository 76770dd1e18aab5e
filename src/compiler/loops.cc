#include "compiler/loops.h"

#include <algorithm>
#include <map>
#include <set>

#include "compiler/passes/rewriter.h"
#include "kernel_list.h"
#include "ops/control/control_flow.h"
#include "ops/list/tensor_list.h"
#include "ops/math/binary.h"
#include "ops/math/comparison.h"

namespace circlet {
namespace {

using Positions = std::map<TensorId, int>;

Positions PositionsOf(const std::vector<TensorId>& ids) {
  Positions positions;
  for (int i = 0; i < std::ssize(ids); ++i) positions[ids[i]] = i;
  return positions;
}

bool IsInt32(const Subgraph& subgraph, TensorId id) {
  return subgraph.tensors[id].type.dtype == DataType::kInt32;
}

std::vector<bool> FindCounters(const Subgraph& body, const Positions& inputs) {
  std::vector<bool> counts(body.inputs.size());
  for (const Node& node : body.nodes) {
    if (!IsPlain<Add>(body, node, 2) || node.op.As<Add>()->activation != Activation::kNone)
      continue;
    const auto input = inputs.find(node.inputs[0]);
    if (input != inputs.end() && body.outputs[input->second] == node.outputs[0] &&
        IsInt32(body, input->first) &&
        ConstantInts(body, node.inputs[1]) == std::vector<int64_t>{1}) {
      counts[input->second] = true;
    }
  }
  return counts;
}

// How many of the nodes that `editor` waits for only look into its list.
int CountEarlierLooks(const Subgraph& body, const Node& editor, int most) {
  std::set<TensorId> needed(editor.inputs.begin(), editor.inputs.end());
  int looks = 0;
  for (const Node* node = &editor; looks < most && node != body.nodes.data();) {
    --node;
    if (std::ranges::none_of(node->outputs, [&](TensorId id) { return needed.contains(id); }))
      continue;
    needed.insert(node->inputs.begin(), node->inputs.end());
    looks +=
        (IsPlain<TensorListGetItem>(body, *node, 3) || IsPlain<TensorListLength>(body, *node, 1)) &&
        node->inputs[0] == editor.inputs[0];
  }
  return looks;
}

std::vector<int> FindEditedLists(const Subgraph& body, const Positions& inputs) {
  std::map<TensorId, int> reads;
  for (const TensorId id : body.outputs) ++reads[id];
  for (const Node& node : body.nodes) {
    for (const TensorId id : node.inputs) ++reads[id];
  }
  std::vector<int> lists;
  for (const Node& node : body.nodes) {
    if (!IsPlain<TensorListSetItem>(body, node, 3) && !IsPlain<TensorListPushBack>(body, node, 2))
      continue;
    const auto input = inputs.find(node.inputs[0]);
    if (input == inputs.end() || body.outputs[input->second] != node.outputs[0]) continue;
    const int others = reads[input->first] - 1;
    if (CountEarlierLooks(body, node, others) == others) lists.push_back(input->second);
  }
  return lists;
}

// Goes back from the result, so that every node must be one of its clauses or join two.
std::vector<LoopBound> FindBounds(const Subgraph& condition, const Positions& inputs,
                                  const LoopFacts& facts) {
  std::vector<LoopBound> bounds;
  std::vector<TensorId> open = condition.outputs;
  for (auto node = condition.nodes.rbegin(); node != condition.nodes.rend(); ++node) {
    if (!IsPlain(condition, *node, 2) || std::erase(open, node->outputs[0]) == 0) return {};
    if (node->op.Is<LogicalAnd>()) {
      open.insert(open.end(), node->inputs.begin(), node->inputs.end());
      continue;
    }
    const auto counter = inputs.find(node->inputs[0]);
    if (!node->op.Is<Less>() || counter == inputs.end() || !facts.counts[counter->second] ||
        !IsInt32(condition, node->inputs[1])) {
      return {};
    }
    const auto limit = inputs.find(node->inputs[1]);
    const auto constant = ConstantInts(condition, node->inputs[1]);
    if (constant && constant->size() == 1) {
      bounds.push_back({.counter = counter->second, .constant = constant->front()});
    } else if (limit != inputs.end() && facts.invariant[limit->second]) {
      bounds.push_back({.counter = counter->second, .limit = limit->second});
    } else {
      return {};
    }
  }
  return open.empty() ? bounds : std::vector<LoopBound>();
}

}  // namespace

LoopFacts AnalyzeLoop(const Graph& graph, const Node& loop) {
  constexpr size_t kMostConditionNodes = 16;
  const While& op = *loop.op.As<While>();
  const Subgraph& body = graph.subgraphs[op.body_subgraph];
  const Subgraph& condition = graph.subgraphs[op.condition_subgraph];
  const size_t count = loop.inputs.size();
  const Positions body_inputs = PositionsOf(body.inputs);
  const Positions condition_inputs = PositionsOf(condition.inputs);
  const auto is_variable = [&](TensorId id) { return body.tensors[id].is_variable; };

  LoopFacts facts = {false, std::vector<bool>(count), std::vector<bool>(count), {}};
  for (const size_t size : {loop.outputs.size(), body.inputs.size(), body.outputs.size(),
                            condition.inputs.size(), body_inputs.size(), condition_inputs.size()}) {
    if (size != count) return facts;
  }
  if (condition.outputs.size() != 1 ||
      std::count(loop.inputs.begin(), loop.inputs.end(), kAbsent) != 0 ||
      std::any_of(body.inputs.begin(), body.inputs.end(), is_variable)) {
    return facts;
  }
  facts.regular = true;
  for (size_t i = 0; i < count; ++i) facts.invariant[i] = body.inputs[i] == body.outputs[i];
  facts.counts = FindCounters(body, body_inputs);
  if (IsBuilt(TensorListSetItem::kName) || IsBuilt(TensorListPushBack::kName))
    facts.edited_lists = FindEditedLists(body, body_inputs);
  if (condition.nodes.size() <= kMostConditionNodes)
    facts.bounds = FindBounds(condition, condition_inputs, facts);
  return facts;
}

}  // namespace circlet
