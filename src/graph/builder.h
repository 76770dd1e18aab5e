#pragma once

// Builds a subgraph in memory, or adds to one:
//
//   Graph graph;
//   SubgraphBuilder b(graph);
//   const TensorId x = b.Input("x", {DataType::kFloat32, {1, 8}});
//   b.Output(b.Add(Mul{}, {x, b.Float(2)}), "doubled");
//
// A node is checked as it is added, by its operator's Infer, which also gives the output shapes.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "graph/bound_node.h"
#include "graph/graph.h"

namespace circlet {

// A node bound to its operands as the subgraph declares them. It costs the same however large that
// is, and stays valid as it grows.
class Binding {
 public:
  Binding(const Graph& graph, int subgraph, const Node& node);
  Binding(const Binding&) = delete;
  Binding& operator=(const Binding&) = delete;

  const BoundNode& bound() const { return bound_; }

 private:
  Node node_;  // Its operands are numbered as in `operands_`.
  std::vector<Operand> operands_;
  BoundNode bound_;
};

class SubgraphBuilder {
 public:
  // Begins a new subgraph. The graph must outlive the builder.
  explicit SubgraphBuilder(Graph& graph);
  // Goes on with one that the graph has.
  SubgraphBuilder(Graph& graph, int subgraph) : graph_(&graph), index_(subgraph) {}

  Graph& graph() const { return *graph_; }
  int index() const { return index_; }
  Subgraph& subgraph() const { return graph_->subgraphs[index_]; }
  Tensor& tensor(TensorId id) const { return subgraph().tensors[id]; }
  TensorType TypeOf(TensorId id) const { return tensor(id).type; }
  Shape Dims(TensorId id) const { return tensor(id).type.shape; }

  // `shape_signature` has -1 where the shape may vary. Nodes are checked for the type's own shape.
  TensorId Input(std::string name, TensorType type, std::vector<int64_t> shape_signature = {});
  void Output(TensorId id, std::string name = {});
  // Makes the subgraph an entry point, whose inputs and outputs go by their tensors' names.
  void AddSignature(std::string key);

  // Copies the bytes.
  TensorId Constant(TensorType type, std::span<const std::byte> bytes);
  // Borrows the bytes, which must last as long as the graph: see Graph::storage.
  TensorId ConstantView(std::string name, TensorType type, std::span<const std::byte> bytes);
  // int32 constants. Without a shape, a vector.
  TensorId Ints(const std::vector<int64_t>& values);
  TensorId Ints(const std::vector<int64_t>& values, const Shape& shape);
  TensorId Int(int64_t value) { return Ints({value}, Shape()); }
  TensorId Floats(const std::vector<float>& values, const Shape& shape);
  TensorId Float(float value) { return Floats({value}, Shape()); }

  // These add a node and return its outputs, of the given element types and quantization. Where
  // none is given, it is that of the input that OpTraits::typed_input names. They throw if the
  // operands do not suit the operator, and the node then stays in the subgraph.
  //
  // Outputs keep the given shapes where theirs depend on a computed value, and so do those of the
  // nodes that follow from them. Planning checks such nodes.
  TensorId Add(const Op& op, std::vector<TensorId> inputs);
  TensorId Add(const Op& op, std::vector<TensorId> inputs, const TensorType& output);
  std::vector<TensorId> AddMany(const Op& op, std::vector<TensorId> inputs,
                                const std::vector<TensorType>& outputs);

  // Adds a node with exactly these outputs, and leaves all checks to planning.
  Node& AddUnchecked(const Op& op, std::vector<TensorId> inputs,
                     const std::vector<TensorType>& outputs);

 protected:
  // A tensor that no node writes yet, named after its index.
  TensorId NewTensor(TensorType type);
  // Sets the output shapes of `node`. False if they depend on a computed value.
  bool InferShapes(const Node& node);

 private:
  Graph* graph_;
  int index_;
  std::unordered_set<TensorId> unsized_;
};

}  // namespace circlet
