#include <numeric>

#include "compiler/passes/passes.h"
#include "graph/bound_node.h"

namespace circlet {
namespace {

// The node's permutation if it is a TRANSPOSE with a constant one. Otherwise empty.
std::vector<int64_t> PermutationOf(const Subgraph& subgraph, const Node& node) {
  if (node.op.name() != "TRANSPOSE" || node.inputs.size() != 2 || node.outputs.size() != 1 ||
      node.inputs[0] == kAbsent || node.inputs[1] == kAbsent) {
    return {};
  }
  const Tensor& order = subgraph.tensors[node.inputs[1]];
  const int rank = subgraph.tensors[node.inputs[0]].type.rank();
  if (!order.constant() || !kIndexTypes.Contains(order.type.dtype) ||
      order.type.elements() != rank) {
    return {};
  }
  std::vector<int64_t> permutation(rank);
  for (int i = 0; i < rank; ++i) {
    permutation[i] = IntegerAt(order.data.data(), order.type.dtype, i);
    if (permutation[i] < 0 || permutation[i] >= rank) return {};
  }
  return permutation;
}

bool Undoes(const std::vector<int64_t>& second, const std::vector<int64_t>& first) {
  if (second.empty() || second.size() != first.size()) return false;
  for (int64_t i = 0; i < std::ssize(second); ++i) {
    if (first[second[i]] != i) return false;
  }
  return true;
}

}  // namespace

void CancelTransposes(Subgraph& subgraph) {
  std::vector<const Node*> producer(subgraph.tensors.size());
  std::vector<TensorId> same_as(subgraph.tensors.size());
  std::iota(same_as.begin(), same_as.end(), 0);
  for (Node& node : subgraph.nodes) {
    for (TensorId& id : node.inputs) id = id == kAbsent ? id : same_as[id];
    for (const TensorId id : node.outputs) producer[id] = &node;
    const std::vector<int64_t> permutation = PermutationOf(subgraph, node);
    const Node* before = permutation.empty() ? nullptr : producer[node.inputs[0]];
    if (before == nullptr || !Undoes(permutation, PermutationOf(subgraph, *before))) continue;
    const Tensor& original = subgraph.tensors[before->inputs[0]];
    const TensorType& result = subgraph.tensors[node.outputs[0]].type;
    if (!original.is_variable && original.type.dtype == result.dtype &&
        SameQuantization(original.type, result)) {
      same_as[node.outputs[0]] = before->inputs[0];
    }
  }
}

}  // namespace circlet
