#include "transform/tidy.h"

#include <algorithm>
#include <map>
#include <utility>

#include "compiler/passes/passes.h"
#include "graph/builder.h"
#include "ops/math/conversion.h"
#include "ops/nn/matmul.h"
#include "ops/tensor/reshape.h"
#include "transform/weighted.h"

namespace circlet {
namespace {

using enum DataType;

// Subgraphs that shared a constant share what is made of it.
using Derived = std::map<const std::byte*, std::span<const std::byte>>;

bool FoldDecoding(Graph& graph, Subgraph& subgraph, const Node& node, Derived& widened) {
  if (node.inputs.size() != 1 || node.inputs[0] == kAbsent || node.outputs.size() != 1)
    return false;
  const Tensor& stored = subgraph.tensors[node.inputs[0]];
  Tensor& plain = subgraph.tensors[node.outputs[0]];
  if (!stored.constant()) return false;
  if (node.op.Is<Densify>()) {
    plain.type = stored.type;
    plain.data = stored.data;
    return true;
  }
  if (!node.op.Is<Dequantize>() || !kHalfTypes.Contains(stored.type.dtype)) return false;
  plain.type = {kFloat32, stored.type.shape};
  std::span<const std::byte>& data = widened[stored.data.data()];
  if (data.size() != plain.type.bytes()) {
    data = graph.Keep(AlignedBytes(plain.type.bytes()));
    DecodeWeights(stored.type, stored.data.data(), 0, Writable<float>(data));
  }
  plain.data = data;
  return true;
}

void MakeFullyConnected(SubgraphBuilder b, Node& node, Derived& transposed) {
  const auto* op = node.op.As<BatchMatMul>();
  if (op == nullptr || op->adj_x || node.inputs.size() != 2 ||
      std::ranges::count(node.inputs, kAbsent) != 0) {
    return;
  }
  const Tensor matrix = b.tensor(node.inputs[1]);
  const Shape& shape = matrix.type.shape;
  if (!IsFloatConstant(matrix) || shape.rank() < 2 || shape.Product(0, shape.rank() - 2) != 1 ||
      shape.rank() > b.Dims(node.inputs[0]).rank()) {
    return;
  }
  const int64_t columns = shape.back();
  const int64_t rows = shape.elements() / columns;
  std::span<const std::byte> data = matrix.data;
  if (!op->adj_y) {
    data = b.graph().Keep(AlignedBytes(data.size()));
    const std::span<const float> from = FloatsOf(matrix);
    const std::span<float> to = Writable<float>(data);
    constexpr int64_t kBand = 16;  // Rows at a time, so that whole cache lines are written.
    for (int64_t band = 0; band < rows; band += kBand) {
      for (int64_t column = 0; column < columns; ++column) {
        for (int64_t row = band; row < std::min(rows, band + kBand); ++row) {
          to[column * rows + row] = from[row * columns + column];
        }
      }
    }
    const auto [entry, is_new] = transposed.try_emplace(matrix.data.data(), data);
    if (!is_new && std::ranges::equal(entry->second, data)) data = entry->second;
  }
  const Shape weights = op->adj_y ? Shape{rows, columns} : Shape{columns, rows};
  node.inputs = {node.inputs[0], b.ConstantView(matrix.name, {kFloat32, weights}, data), kAbsent};
  node.op = FullyConnected{.keep_num_dims = true};
  node.stored_options = nullptr;
}

void DropUnusedTensors(Graph& graph, int index) {
  Subgraph& subgraph = graph.subgraphs[index];
  std::vector<TensorId*> uses;
  const auto use = [&](std::vector<TensorId>& ids) {
    for (TensorId& id : ids) {
      if (id != kAbsent) uses.push_back(&id);
    }
  };
  use(subgraph.inputs);
  use(subgraph.outputs);
  for (Node& node : subgraph.nodes) {
    for (auto* ids : {&node.inputs, &node.outputs, &node.intermediates}) use(*ids);
  }
  for (SignatureDef& signature : graph.signatures) {
    if (signature.subgraph != index) continue;
    for (auto* aliases : {&signature.inputs, &signature.outputs}) {
      for (SignatureDef::Alias& alias : *aliases) uses.push_back(&alias.tensor);
    }
  }
  std::vector<TensorId> renumbered(subgraph.tensors.size(), kAbsent);
  for (const TensorId* id : uses) renumbered[*id] = *id;
  std::vector<Tensor> tensors = std::exchange(subgraph.tensors, {});
  for (TensorId& id : renumbered) {
    if (id != kAbsent) id = subgraph.AddTensor(std::move(tensors[id]));
  }
  for (TensorId* id : uses) *id = renumbered[*id];
}

void Reach(const Graph& graph, int subgraph, std::vector<bool>& reached) {
  if (reached[subgraph]) return;
  reached[subgraph] = true;
  for (const Node& node : graph.subgraphs[subgraph].nodes) {
    for (const int callee : node.op.subgraphs()) Reach(graph, callee, reached);
  }
}

}  // namespace

void ExposeWeights(Graph& graph) {
  Derived widened;
  Derived transposed;
  for (int index = 0; index < std::ssize(graph.subgraphs); ++index) {
    Subgraph& subgraph = graph.subgraphs[index];
    std::erase_if(subgraph.nodes,
                  [&](const Node& node) { return FoldDecoding(graph, subgraph, node, widened); });
    for (Node& node : subgraph.nodes) MakeFullyConnected({graph, index}, node, transposed);
  }
}

void Prune(Graph& graph) {
  for (Subgraph& subgraph : graph.subgraphs) RemoveDeadNodes(subgraph, subgraph.outputs);
  std::vector<bool> reached(graph.subgraphs.size());
  Reach(graph, 0, reached);
  for (const SignatureDef& signature : graph.signatures) Reach(graph, signature.subgraph, reached);
  // Operators refer to subgraphs by index, so one in the middle is only emptied.
  while (!reached[graph.subgraphs.size() - 1]) graph.subgraphs.pop_back();
  for (int index = 0; index < std::ssize(graph.subgraphs); ++index) {
    if (!reached[index]) graph.subgraphs[index] = {};
    DropUnusedTensors(graph, index);
  }
}

std::vector<int> Producers(const Subgraph& subgraph) {
  std::vector<int> producers(subgraph.tensors.size(), -1);
  for (int position = 0; position < std::ssize(subgraph.nodes); ++position) {
    for (const TensorId id : subgraph.nodes[position].outputs) producers[id] = position;
  }
  return producers;
}

std::vector<int> ReaderCounts(const Subgraph& subgraph) {
  std::vector<int> counts(subgraph.tensors.size());
  for (const TensorId id : subgraph.outputs) ++counts[id];
  for (const Node& node : subgraph.nodes) {
    for (const TensorId id : node.inputs) {
      if (id != kAbsent) ++counts[id];
    }
  }
  return counts;
}

}  // namespace circlet
