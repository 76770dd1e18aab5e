#include <algorithm>

#include "compiler/passes/passes.h"
#include "ops/control/control_flow.h"

namespace circlet {
namespace {

// Nested calls can multiply a small file into any size. Past this many new nodes and tensors,
// calls stay calls.
constexpr int64_t kInliningBudget = 1'000'000;

const Call* AsCall(const Op& op) {
  if (const auto* composite = op.As<Composite>()) return composite;
  return op.As<Call>();
}

// Which of the caller's tensors stands for each input and output of the callee. Empty if the
// callee has state of its own, or an output that is not computed for that output alone.
std::vector<TensorId> MapOperands(const Subgraph& caller, const Node& call,
                                  const Subgraph& callee) {
  const auto is_variable = [](const Tensor& tensor) { return tensor.is_variable; };
  if (std::any_of(callee.tensors.begin(), callee.tensors.end(), is_variable)) return {};
  std::vector<TensorId> map(callee.tensors.size(), kAbsent);
  const auto link = [&](const std::vector<TensorId>& ours, const std::vector<TensorId>& theirs) {
    for (size_t i = 0; i < ours.size(); ++i) {
      const Tensor& inner = callee.tensors[theirs[i]];
      if (map[theirs[i]] != kAbsent || inner.constant() ||
          !SameQuantization(inner.type, caller.tensors[ours[i]].type)) {
        return false;
      }
      map[theirs[i]] = ours[i];
    }
    return true;
  };
  if (!link(call.inputs, callee.inputs) || !link(call.outputs, callee.outputs)) return {};
  return map;
}

void AppendBody(Subgraph& caller, int call_index, const Subgraph& callee,
                std::vector<TensorId> map) {
  for (Node node : callee.nodes) {
    for (std::vector<TensorId>* ids : {&node.inputs, &node.outputs, &node.intermediates}) {
      for (TensorId& id : *ids) {
        if (id == kAbsent) continue;
        if (map[id] == kAbsent) map[id] = caller.AddTensor(callee.tensors[id]);
        id = map[id];
      }
    }
    node.index = call_index;
    caller.nodes.push_back(std::move(node));
  }
}

int64_t CopyCost(const Subgraph& callee) {
  constexpr int64_t kBytesPerUnit = 256;
  int64_t bytes = 0;
  for (const Tensor& tensor : callee.tensors) bytes += kBytesPerUnit + std::ssize(tensor.name);
  for (const Node& node : callee.nodes) {
    bytes +=
        kBytesPerUnit + std::ssize(node.name) + std::ssize(node.code) +
        4 * (std::ssize(node.inputs) + std::ssize(node.outputs) + std::ssize(node.intermediates));
  }
  return bytes / kBytesPerUnit;
}

}  // namespace

void InlineCalls(Graph& graph) {
  int64_t budget = kInliningBudget;
  for (const int index : RunnableSubgraphs(graph)) {
    Subgraph& caller = graph.subgraphs[index];
    for (Node& node : std::exchange(caller.nodes, {})) {
      std::vector<TensorId> map;
      const Call* call = AsCall(node.op);
      if (call != nullptr && budget > 0) {
        try {
          CheckCall(graph, caller, node, 0, call->subgraph);
        } catch (...) {
          RethrowAt(ToString(node));
        }
        budget -= CopyCost(graph.subgraphs[call->subgraph]);
        map = MapOperands(caller, node, graph.subgraphs[call->subgraph]);
      }
      if (map.empty()) {
        caller.nodes.push_back(std::move(node));
      } else {
        AppendBody(caller, node.index, graph.subgraphs[call->subgraph], std::move(map));
      }
    }
  }
}

}  // namespace circlet
