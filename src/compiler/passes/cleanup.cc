#include <algorithm>

#include "compiler/passes/passes.h"
#include "ops/unknown.h"

namespace circlet {
namespace {

void Visit(const Graph& graph, int subgraph, std::vector<bool>& seen, std::vector<int>& order) {
  if (seen[subgraph]) return;
  seen[subgraph] = true;
  for (const Node& node : graph.subgraphs[subgraph].nodes) {
    if (!node.op.traits().control_flow) continue;
    for (const int callee : node.op.subgraphs()) Visit(graph, callee, seen, order);
  }
  order.push_back(subgraph);
}

}  // namespace

std::vector<int> RunnableSubgraphs(const Graph& graph) {
  std::vector<bool> seen(graph.subgraphs.size());
  std::vector<int> order;
  Visit(graph, 0, seen, order);
  for (const SignatureDef& signature : graph.signatures)
    Visit(graph, signature.subgraph, seen, order);
  return order;
}

std::vector<int> ReachedSubgraphs(const Graph& graph, int entry) {
  std::vector<bool> seen(graph.subgraphs.size());
  std::vector<int> order;
  Visit(graph, entry, seen, order);
  return order;
}

void BindCustomOps(Subgraph& subgraph, const CustomOps& custom_ops) {
  for (Node& node : subgraph.nodes) {
    if (!node.custom || !custom_ops.contains(std::string(node.op_name()))) continue;
    node.code = std::string(node.op_name());
    node.op = ApplicationOp{};
  }
}

void SettleConstants(Subgraph& subgraph) {
  std::vector<bool> written(subgraph.tensors.size());
  for (const TensorId id : subgraph.inputs) {
    written[id] = true;
    if (!subgraph.tensors[id].is_variable) subgraph.tensors[id].data = {};
  }
  for (const Node& node : subgraph.nodes) {
    for (const TensorId id : node.outputs) written[id] = true;
  }
  for (size_t id = 0; id < written.size(); ++id) {
    Tensor& tensor = subgraph.tensors[id];
    if (!written[id] && !tensor.constant() && tensor.type.elements() == 0) {
      tensor.data = AlignedBytes().span();
    }
  }
}

void RemoveDeadNodes(Subgraph& subgraph, std::span<const TensorId> results) {
  std::vector<bool> needed(subgraph.tensors.size());
  for (const TensorId id : results) needed[id] = true;
  const auto is_needed = [&](TensorId id) -> bool { return needed[id]; };
  const auto is_variable = [&](TensorId id) {
    return id != kAbsent && subgraph.tensors[id].is_variable;
  };
  std::vector<Node> live;
  for (auto node = subgraph.nodes.rbegin(); node != subgraph.nodes.rend(); ++node) {
    if (!node->op.traits().stateful &&
        std::none_of(node->outputs.begin(), node->outputs.end(), is_needed) &&
        std::none_of(node->inputs.begin(), node->inputs.end(), is_variable)) {
      continue;
    }
    for (const TensorId id : node->inputs) {
      if (id != kAbsent) needed[id] = true;
    }
    live.push_back(std::move(*node));
  }
  std::reverse(live.begin(), live.end());
  subgraph.nodes = std::move(live);
}

}  // namespace circlet
