// Most models are exported for one sample, with that size written into their RESHAPEs. A tensor
// that depends on the inputs is taken to hold its samples end to end along its first axis. That
// stays true of a node's outputs if their first axes grow by the factor and nothing else changes,
// unless the node is one of the few that can move values along that axis and keep its size.

#include <algorithm>
#include <string_view>

#include "ops/tensor/slice.h"
#include "train/flatten.h"
#include "train/var.h"

namespace circlet::train {
namespace {

// Harmless where the first axis is 1 throughout: they then work along another.
constexpr std::string_view kAlongAnAxis[] = {
    "CONCATENATION", "SPLIT",           "SPLIT_V",           "TILE",
    "CUMSUM",        "REVERSE_V2",      "SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND",
    "STABLEHLO_PAD", "REVERSE_SEQUENCE"};
// They reach any position of their first input, or of their output.
constexpr std::string_view kIndexing[] = {"GATHER_ND",
                                          "SCATTER_ND",
                                          "DYNAMIC_UPDATE_SLICE",
                                          "SPARSE_TO_DENSE",
                                          "SEGMENT_SUM",
                                          "UNSORTED_SEGMENT_SUM",
                                          "UNSORTED_SEGMENT_MAX",
                                          "UNSORTED_SEGMENT_MIN",
                                          "UNSORTED_SEGMENT_PROD"};

class Rebatcher : public SubgraphBuilder {
 public:
  Rebatcher(Graph& graph, const Subgraph& source, int64_t factor)
      : SubgraphBuilder(graph, 0),
        source_(source),
        factor_(factor),
        batched_(source.tensors.size()) {}

  bool Run() {
    for (const TensorId id : subgraph().inputs) {
      if (Dims(id).rank() == 0) return false;
      tensor(id).type.shape = Grown(id);
      batched_[id] = true;
    }
    for (Node& node : subgraph().nodes) {
      if (std::ranges::none_of(node.inputs, [&](TensorId id) { return IsBatched(id); })) continue;
      if (MayMixSamples(node)) return false;
      Resize(node);
      if (!InferShapes(node)) return false;
      for (const TensorId id : node.outputs) {
        if (Dims(id) != Grown(id)) return false;
        batched_[id] = true;
      }
    }
    return std::ranges::all_of(subgraph().outputs, [&](TensorId id) { return IsBatched(id); });
  }

 private:
  bool IsBatched(TensorId id) const { return id >= 0 && id < std::ssize(batched_) && batched_[id]; }
  const Shape& Before(TensorId id) const { return source_.tensors[id].type.shape; }
  Shape Grown(TensorId id) const { return Before(id).With(0, Before(id)[0] * factor_); }

  bool MayMixSamples(const Node& node) const {
    const std::string_view op = node.op.name();
    bool all_single = true;
    for (const auto* ids : {&node.inputs, &node.outputs}) {
      for (const TensorId id : *ids) {
        if (ids == &node.inputs && !IsBatched(id)) continue;
        if (Before(id).rank() == 0) return true;
        all_single &= Before(id)[0] == 1;
      }
    }
    if (std::ranges::count(kIndexing, op) != 0) return true;
    if (op == "EMBEDDING_LOOKUP") return IsBatched(node.inputs[1]);
    if (op == "GATHER") return IsBatched(node.inputs[0]) && IsBatched(node.inputs[1]);
    const bool over_last_axis = op.ends_with("SOFTMAX") || op == "L2_NORMALIZATION";
    if (over_last_axis) return Before(node.inputs[0]).rank() == 1;
    if (op == "CONCATENATION" && Before(node.outputs[0])[0] == Before(node.inputs[0])[0]) {
      return false;
    }
    return !all_single && std::ranges::count(kAlongAnAxis, op) != 0;
  }

  // Gives the node's constant sizes the new batch.
  void Resize(Node& node) {
    const std::string_view op = node.op.name();
    const TensorId output = node.outputs[0];
    if (op == "RESHAPE" || op == "BROADCAST_TO") {
      node.inputs = {node.inputs[0], Ints(Grown(output).ToVector())};
    } else if (op == "TRANSPOSE_CONV") {
      node.inputs[0] = Ints(Grown(output).ToVector());
    } else if (op == "SLICE" && Before(output)[0] == Before(node.inputs[0])[0]) {
      node.inputs[2] = Ints(Grown(output).ToVector());
    } else if (const auto* slice = node.op.As<StridedSlice>()) {
      const bool plain =
          ((slice->ellipsis_mask | slice->new_axis_mask | slice->shrink_axis_mask) & 1) == 0;
      if (!plain || Before(output)[0] != Before(node.inputs[0])[0]) return;
      RequireSupported(NodeView(*this, node).bound().Ints(3).at(0) == 1, "it reverses the batch");
      StridedSlice whole = *slice;
      whole.begin_mask |= 1;
      whole.end_mask |= 1;
      node.op = whole;
    }
  }

  const Subgraph& source_;
  const int64_t factor_;
  std::vector<bool> batched_;
};

}  // namespace

std::optional<Graph> Rebatch(const Graph& flat, int64_t factor) {
  Graph graph = flat;
  try {
    if (factor == 1 || Rebatcher(graph, flat.subgraphs[0], factor).Run()) return graph;
  } catch (const Error&) {
    // Some node does not take the larger shapes.
  }
  return std::nullopt;
}

}  // namespace circlet::train
