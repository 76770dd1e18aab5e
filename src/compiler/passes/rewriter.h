#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "graph/builder.h"

namespace circlet {

// The values of a constant of an index type. Nothing for any other tensor.
std::optional<std::vector<int64_t>> ConstantInts(const Subgraph& subgraph, TensorId id);

// Whether the node is a T with one output and `inputs` inputs, none absent and none a variable.
// Passes see nodes before their operators have checked them.
bool IsPlain(const Subgraph& subgraph, const Node& node, size_t inputs);
template <typename T>
bool IsPlain(const Subgraph& subgraph, const Node& node, size_t inputs) {
  return node.op.Is<T>() && IsPlain(subgraph, node, inputs);
}

// Goes through a subgraph's nodes in order, keeping or replacing each:
//
//   for (Node& node : rewriter.TakeNodes()) {
//     if (!Replace(rewriter, node)) rewriter.Keep(std::move(node));
//   }
class Rewriter : public SubgraphBuilder {
 public:
  Rewriter(Graph& graph, int subgraph) : SubgraphBuilder(graph, subgraph) {}

  std::vector<Node> TakeNodes();
  void Keep(Node node);
  // Adds a node, which errors and profiles name like `origin`, to write a tensor that exists.
  void Write(const Node& origin, const Op& op, std::vector<TensorId> inputs, TensorId output);
  // The same for a new tensor, which is like `output` and has no data.
  TensorId Emit(const Node& origin, const Op& op, std::vector<TensorId> inputs, Tensor output);

  // A copy of the node that has written the tensor, if that IsPlain.
  template <typename T>
  std::optional<Node> Producer(TensorId id, size_t inputs) const {
    const Node* node = Producer(id);
    if (node == nullptr || !IsPlain<T>(subgraph(), *node, inputs)) return std::nullopt;
    return *node;
  }

 private:
  const Node* Producer(TensorId id) const;

  std::vector<int> producers_;  // By tensor: a position, or -1.
};

}  // namespace circlet
