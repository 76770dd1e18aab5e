#include "compare/tolerance.h"

#include <algorithm>

#include "graph/tensor_type.h"

namespace circlet::cli {
namespace {

// Sums in another order differ by about 1e-6, and a deep model adds those up.
constexpr double kFloatTolerance = 1e-4;

constexpr TypeSet kFloats = {DataType::kFloat32, DataType::kFloat16, DataType::kBFloat16};
constexpr TypeSet kNarrowWeights = {k8BitTypes, DataType::kInt4, DataType::kUint4, DataType::kInt2,
                                    kGgmlTypes};

bool IsWeights(const TensorInfo& tensor) { return !tensor.data.empty() && tensor.shape.size() > 1; }

bool IsQuantizedWeights(const TensorInfo& tensor) {
  return IsWeights(tensor) && kNarrowWeights.Contains(tensor.type);
}

bool Rounds(const NodeInfo& node, const SubgraphInfo& subgraph, bool any_weights) {
  const auto reads = [&](const auto& test) {
    return std::ranges::any_of(node.inputs,
                               [&](int id) { return id >= 0 && test(subgraph.tensors[id]); });
  };
  return reads([](const TensorInfo& x) { return x.data.empty() && kFloats.Contains(x.type); }) &&
         (any_weights || reads(IsQuantizedWeights));
}

// Whether a subgraph that this one may call rounds. Which nodes call it is not told.
bool OthersRound(const Model& model, int subgraph) {
  for (size_t index = 0; index < model.subgraph_count(); ++index) {
    if (static_cast<int>(index) == subgraph) continue;
    const SubgraphInfo& other = model.subgraph(index);
    const auto rounds = [&](const NodeInfo& node) { return Rounds(node, other, false); };
    if (std::ranges::any_of(other.nodes, rounds)) return true;
  }
  return false;
}

}  // namespace

Tolerances::Tolerances(const Model& model, int subgraph, bool rounded_products) {
  const SubgraphInfo& graph = model.subgraph(subgraph);
  rounded_.assign(graph.tensors.size(), OthersRound(model, subgraph));
  for (const NodeInfo& node : graph.nodes) {
    if (Rounds(node, graph, rounded_products) ||
        std::ranges::any_of(node.inputs, [&](int id) { return id >= 0 && rounded_[id]; })) {
      for (const int id : node.outputs) rounded_[id] = true;
    }
  }
}

double Tolerances::For(const TensorInfo& tensor) const {
  if (rounded_[tensor.index]) return kQuantizationTolerance;
  return kIntegerTypes.Contains(tensor.type) || tensor.type == DataType::kBool ? 0
                                                                               : kFloatTolerance;
}

bool HasQuantizedWeights(const Model& model) {
  for (size_t index = 0; index < model.subgraph_count(); ++index) {
    if (std::ranges::any_of(model.subgraph(index).tensors, IsQuantizedWeights)) return true;
  }
  return false;
}

}  // namespace circlet::cli
