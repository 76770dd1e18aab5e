#include "compiler/passes/rewriter.h"

#include <algorithm>
#include <utility>

#include "graph/bound_node.h"

namespace circlet {

std::optional<std::vector<int64_t>> ConstantInts(const Subgraph& subgraph, TensorId id) {
  constexpr int64_t kMostValues = 2 * kMaxRank;  // Passes look only at shapes, axes and paddings.
  if (id == kAbsent) return std::nullopt;
  const Tensor& tensor = subgraph.tensors[id];
  if (!tensor.constant() || !kIndexTypes.Contains(tensor.type.dtype) ||
      tensor.type.elements() > kMostValues) {
    return std::nullopt;
  }
  std::vector<int64_t> values(tensor.type.elements());
  for (int64_t i = 0; i < std::ssize(values); ++i)
    values[i] = IntegerAt(tensor.data.data(), tensor.type.dtype, i);
  return values;
}

bool IsPlain(const Subgraph& subgraph, const Node& node, size_t inputs) {
  return node.inputs.size() == inputs && node.outputs.size() == 1 &&
         std::none_of(node.inputs.begin(), node.inputs.end(), [&](TensorId id) {
           return id == kAbsent || subgraph.tensors[id].is_variable;
         });
}

std::vector<Node> Rewriter::TakeNodes() {
  producers_.clear();
  return std::exchange(subgraph().nodes, {});
}

void Rewriter::Keep(Node node) {
  producers_.resize(subgraph().tensors.size(), -1);
  for (const TensorId id : node.outputs) producers_[id] = static_cast<int>(subgraph().nodes.size());
  subgraph().nodes.push_back(std::move(node));
}

void Rewriter::Write(const Node& origin, const Op& op, std::vector<TensorId> inputs,
                     TensorId output) {
  Keep({.op = op,
        .inputs = std::move(inputs),
        .outputs = {output},
        .index = origin.index,
        .name = origin.name});
}

TensorId Rewriter::Emit(const Node& origin, const Op& op, std::vector<TensorId> inputs,
                        Tensor output) {
  output.data = {};
  const TensorId id = subgraph().AddTensor(std::move(output));
  Write(origin, op, std::move(inputs), id);
  return id;
}

const Node* Rewriter::Producer(TensorId id) const {
  const bool known = id >= 0 && id < std::ssize(producers_) && producers_[id] >= 0;
  return known ? &subgraph().nodes[producers_[id]] : nullptr;
}

}  // namespace circlet
