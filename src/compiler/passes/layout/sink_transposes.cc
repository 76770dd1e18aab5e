// A *region* is a connected set of permutable nodes, with the tensors that they read and write. It
// can work with its axes in any one order. Where an order lets the transposes at its edge cancel,
// and fewer bytes are then moved in all, the region takes that order.

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "compiler/passes/layout/permutable.h"
#include "compiler/passes/passes.h"
#include "ops/tensor/rearrange.h"

namespace circlet {
namespace {

constexpr int kNone = -1;
constexpr size_t kMostOrdersTried = 8;

// A tensor of a region, and what is done to it outside.
struct Edge {
  TensorId tensor;
  // The order that makes the region's tensor one that exists or is wanted outside. It is over the
  // axes whose size is not 1.
  AxisOrder outside;
  bool transpose_stays = false;  // The transpose that makes the tensor has other readers.
};

struct Region {
  std::vector<int> nodes;
  std::vector<Edge> edges;
  std::vector<int> transposes;  // At its edges.
  std::set<AxisOrder> candidates;
  AxisOrder order;  // Empty if it stays as it is.
};

class Sinker {
 public:
  Sinker(Graph& graph, int subgraph, std::span<const TensorId> results)
      : rewriter_(graph, subgraph),
        subgraph_(graph.subgraphs[subgraph]),
        producers_(subgraph_.tensors.size(), kNone),
        readers_(subgraph_.tensors.size()),
        parents_(subgraph_.tensors.size()) {
    std::iota(parents_.begin(), parents_.end(), 0);
    for (const TensorId id : results) readers_[id].push_back(kNone);
    for (const Node& node : subgraph_.nodes) {
      const auto position = static_cast<int>(permutables_.size());
      for (const TensorId id : node.outputs) producers_[id] = position;
      for (const TensorId id : node.inputs) {
        if (id != kAbsent) readers_[id].push_back(position);
      }
      permutables_.push_back(AsPermutable(subgraph_, node));
    }
  }

  bool Run() {
    FindRegions();
    orders_.resize(permutables_.size());
    bool changed = false;
    // Two regions may each count on cancelling the transpose between them, so only one may change.
    for (auto& [root, region] : regions_) {
      Choose(region);
      if (region.order.empty() || !Claim(region)) continue;
      for (const int position : region.nodes) orders_[position] = &region.order;
      changed = true;
    }
    if (changed) Rewrite();
    return changed;
  }

 private:
  TensorId Root(TensorId id) {
    while (parents_[id] != id) id = parents_[id] = parents_[parents_[id]];
    return id;
  }

  std::vector<TensorId> TensorsOf(int position) const {
    const Node& node = subgraph_.nodes[position];
    const Permutable& permutable = *permutables_[position];
    std::vector<TensorId> ids = permutable.keeps_rank ? node.outputs : std::vector<TensorId>();
    for (const int input : permutable.data) {
      if (!subgraph_.tensors[node.inputs[input]].constant()) ids.push_back(node.inputs[input]);
    }
    return ids;
  }

  void FindRegions() {
    std::map<int, TensorId> anchors;
    std::set<TensorId> tensors;
    for (int position = 0; position < std::ssize(permutables_); ++position) {
      if (!permutables_[position]) continue;
      for (const TensorId id : TensorsOf(position)) {
        parents_[Root(id)] = Root(anchors.try_emplace(position, id).first->second);
        tensors.insert(id);
      }
    }
    for (const auto& [position, id] : anchors) regions_[Root(id)].nodes.push_back(position);
    for (const TensorId id : tensors) FindEdges(regions_[Root(id)], id);
  }

  bool IsPermutable(int position) const { return position != kNone && permutables_[position]; }
  bool IsReshape(int position) const {
    return position != kNone && IsUnitReshape(subgraph_, subgraph_.nodes[position]);
  }
  AxisOrder OrderAt(int position) const {
    return position == kNone ? AxisOrder() : OrderOfTranspose(subgraph_, subgraph_.nodes[position]);
  }
  const Shape& ShapeOf(TensorId id) const { return subgraph_.tensors[id].type.shape; }
  AxisOrder SqueezedOrderAt(int position) const {
    return WithoutUnitAxes(OrderAt(position), ShapeOf(subgraph_.nodes[position].inputs[0]));
  }

  void FindEdges(Region& region, TensorId id) {
    const auto in_region = [&](int position) { return IsPermutable(position); };
    const std::vector<int>& readers = readers_[id];
    const bool only_here = std::all_of(readers.begin(), readers.end(), in_region);
    int source = producers_[id];
    if (!IsPermutable(source) || !permutables_[source]->keeps_rank) {
      bool sole = only_here;
      if (IsReshape(source)) {
        const TensorId before = subgraph_.nodes[source].inputs[0];
        sole &= readers_[before].size() == 1;
        source = producers_[before];
      }
      if (OrderAt(source).empty()) return region.edges.push_back({id, {}});
      AddEdge(region, {id, Inverse(SqueezedOrderAt(source)), !sole}, source);
      return;
    }
    bool wanted_as_it_is = false;
    for (int reader : readers) {
      if (IsPermutable(reader)) continue;
      if (IsReshape(reader)) {
        const std::vector<int>& next = readers_[subgraph_.nodes[reader].outputs[0]];
        if (next.size() == 1) reader = next[0];
      }
      if (OrderAt(reader).empty()) {
        wanted_as_it_is = true;
      } else {
        AddEdge(region, {id, SqueezedOrderAt(reader)}, reader);
      }
    }
    if (wanted_as_it_is) region.edges.push_back({id, {}});
  }

  void AddEdge(Region& region, Edge edge, int transpose) {
    region.transposes.push_back(transpose);
    const Node& node = subgraph_.nodes[transpose];
    const Shape& shape = ShapeOf(edge.tensor);
    AxisOrder order = node.outputs[0] == edge.tensor  ? Inverse(OrderAt(transpose))
                      : node.inputs[0] == edge.tensor ? OrderAt(transpose)
                                                      : WithUnitAxes(edge.outside, shape);
    if (region.candidates.size() < kMostOrdersTried) region.candidates.insert(std::move(order));
    region.edges.push_back(std::move(edge));
  }

  // The bytes that transposes move at the region's edge, if it works in this order.
  size_t Cost(const Region& region, const AxisOrder& order) const {
    size_t bytes = 0;
    for (const Edge& edge : region.edges) {
      const AxisOrder inside = WithoutUnitAxes(order, ShapeOf(edge.tensor));
      const bool unmoved = std::is_sorted(inside.begin(), inside.end());
      const bool is_free =
          inside == edge.outside || (unmoved && (edge.outside.empty() || edge.transpose_stays));
      if (!is_free) bytes += subgraph_.tensors[edge.tensor].type.bytes();
    }
    return bytes;
  }

  void Choose(Region& region) const {
    AxisOrder unchanged(permutables_[region.nodes[0]]->rank);
    std::iota(unchanged.begin(), unchanged.end(), 0);
    size_t least = Cost(region, unchanged);
    for (const AxisOrder& order : region.candidates) {
      const size_t cost = Cost(region, order);
      const auto allows = [&](int position) { return permutables_[position]->Allows(order); };
      if (cost >= least || !std::all_of(region.nodes.begin(), region.nodes.end(), allows)) continue;
      least = cost;
      region.order = order;
    }
  }

  bool Claim(const Region& region) {
    const std::vector<int>& transposes = region.transposes;
    const auto is_claimed = [&](int position) { return claimed_.contains(position); };
    if (std::any_of(transposes.begin(), transposes.end(), is_claimed)) return false;
    claimed_.insert(transposes.begin(), transposes.end());
    return true;
  }

  TensorId PermutedCopy(const Node& node, TensorId id, const AxisOrder& order) {
    Tensor tensor = subgraph_.tensors[id];
    if (tensor.constant()) {
      if (tensor.type.elements() == 1 && tensor.type.rank() < std::ssize(order)) return id;
      tensor.type.shape = tensor.type.shape.PaddedTo(static_cast<int>(order.size()));
      tensor.shape_signature.clear();
      id = subgraph_.AddTensor(tensor);
    } else if (permuted_.contains(id)) {
      return permuted_[id];
    }
    return permuted_[id] = rewriter_.Emit(node, Transpose{}, {id, rewriter_.Ints(order)},
                                          Permuted(tensor, order));
  }

  // Every tensor of a region is also transposed back. What nothing reads is dropped later.
  void Rewrite() {
    std::vector<Node> nodes = rewriter_.TakeNodes();
    for (size_t position = 0; position < nodes.size(); ++position) {
      Node node = nodes[position];
      const AxisOrder* order = orders_[position];
      if (order == nullptr) {
        rewriter_.Keep(std::move(node));
        continue;
      }
      PermuteParameters(rewriter_, node, *order);
      for (const int input : permutables_[position]->data)
        node.inputs[input] = PermutedCopy(node, node.inputs[input], *order);
      const std::vector<TensorId> outputs =
          permutables_[position]->keeps_rank ? node.outputs : std::vector<TensorId>();
      for (size_t i = 0; i < outputs.size(); ++i) {
        permuted_[outputs[i]] = node.outputs[i] =
            subgraph_.AddTensor(Permuted(subgraph_.tensors[outputs[i]], *order));
      }
      rewriter_.Keep(node);
      for (const TensorId id : outputs)
        rewriter_.Write(node, Transpose{}, {permuted_[id], rewriter_.Ints(Inverse(*order))}, id);
    }
  }

  Rewriter rewriter_;
  Subgraph& subgraph_;
  std::vector<int> producers_;             // These three are by tensor. Nodes go by position.
  std::vector<std::vector<int>> readers_;  // kNone stands for whoever reads a result.
  std::vector<TensorId> parents_;          // Of a union-find forest.
  std::vector<std::optional<Permutable>> permutables_;
  std::vector<const AxisOrder*> orders_;
  std::map<TensorId, Region> regions_;
  std::set<int> claimed_;
  std::map<TensorId, TensorId> permuted_;
};

}  // namespace

bool SinkTransposes(Graph& graph, int subgraph, std::span<const TensorId> results) {
  const std::vector<Node>& nodes = graph.subgraphs[subgraph].nodes;
  return std::any_of(nodes.begin(), nodes.end(),
                     [](const Node& node) { return node.op.Is<Transpose>(); }) &&
         Sinker(graph, subgraph, results).Run();
}

}  // namespace circlet
