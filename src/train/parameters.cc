#include "train/parameters.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include "ops/nn/matmul.h"
#include "transform/tidy.h"
#include "transform/weighted.h"

namespace circlet::train {
namespace {

// Weights may reach their layer through these.
constexpr std::string_view kRearranging[] = {"RESHAPE", "TRANSPOSE", "UNPACK", "EXPAND_DIMS"};

// A constant beyond this is a mask.
constexpr float kLargestWeight = 1e3f;

bool IsPerChannel(const Tensor& constant) {
  const Shape& shape = constant.type.shape;
  return shape.elements() > 1 && std::ranges::count(shape.dims(), shape.elements()) == 1 &&
         std::ranges::all_of(FloatsOf(constant),
                             [](float x) { return std::abs(x) < kLargestWeight; });
}

// Values that keep a signal's variance from layer to layer (LeCun's). He's, which are for ReLUs,
// make it grow through the residual sums of a model whose batch norms were folded away.
float SpreadFor(int64_t fan_in) { return std::sqrt(3.0f / static_cast<float>(fan_in)); }

// Nothing if that input of the node is not among a layer's weights.
std::optional<Weights> RoleOf(const Subgraph& subgraph, const Node& node, int input,
                              TensorId constant) {
  const std::string_view op = node.op.name();
  const Shape& shape = subgraph.tensors[node.inputs[input]].type.shape;
  if (const std::optional<WeightedLayer> layer = WeightedLayerOf(subgraph, node)) {
    if (input == layer->bias) return Weights{constant};
    if (input != layer->weights) return std::nullopt;
    return Weights{constant, 0, SpreadFor(shape.elements() / shape[layer->channel_axis])};
  }
  if (const auto* product = node.op.As<BatchMatMul>()) {
    const bool depth_is_last = input == 0 ? !product->adj_x : product->adj_y;
    return Weights{constant, 0, SpreadFor(shape[shape.rank() - (depth_is_last ? 1 : 2)])};
  }
  if (op == "Einsum") return Weights{constant, 0, SpreadFor(shape.rank() == 0 ? 1 : shape[0])};
  if (EmbeddingTableOf(subgraph, node) == input) return Weights{constant, 0, SpreadFor(shape[1])};
  if (op == "PRELU" && input == 1) return Weights{constant, 0.25f};
  if ((op == "ADD" || op == "MUL") && IsPerChannel(subgraph.tensors[constant])) {
    return Weights{constant, op == "MUL" ? 1.0f : 0.0f};
  }
  return std::nullopt;
}

}  // namespace

std::vector<Weights> ChooseParameters(const AdaptedModel& model, const FlatModel& flat,
                                      const TrainOptions& options) {
  const Subgraph& subgraph = flat.graph.subgraphs[0];
  const std::vector<int> producers = Producers(subgraph);
  const auto source_of = [&](TensorId id) {
    while (producers[id] >= 0 &&
           std::ranges::count(kRearranging, subgraph.nodes[producers[id]].op.name()) != 0) {
      id = subgraph.nodes[producers[id]].inputs[0];
    }
    return id;
  };
  // Arithmetic that no product comes before prepares the input, or the positions.
  std::vector<bool> after_layer(subgraph.tensors.size());
  struct Candidate {
    Weights weights;
    int layer;  // How many products come before it, or are its node.
    bool is_new;
  };
  std::vector<Candidate> candidates;
  std::set<TensorId> seen;
  int layers = 0;
  for (const Node& node : subgraph.nodes) {
    const bool is_layer = WeightedLayerOf(subgraph, node) || EmbeddingTableOf(subgraph, node) ||
                          node.op.Is<BatchMatMul>() || node.op.name() == "Einsum";
    const bool follows = std::ranges::any_of(
        node.inputs, [&](TensorId id) -> bool { return id != kAbsent && after_layer[id]; });
    for (const TensorId id : node.outputs) after_layer[id] = is_layer || follows;
    bool counted = !is_layer;
    for (int input = 0; input < std::ssize(node.inputs); ++input) {
      if (node.inputs[input] == kAbsent) continue;
      const TensorId id = source_of(node.inputs[input]);
      const Tensor& constant = subgraph.tensors[id];
      if (!flat.origins.contains(id) || !IsFloatConstant(constant)) continue;
      const TensorRef origin = flat.origins.at(id);
      const auto among = [&](const std::vector<TensorId>& tensors) {
        return origin.subgraph == 0 && std::ranges::count(tensors, origin.tensor) != 0;
      };
      std::optional<Weights> role =
          is_layer || follows ? RoleOf(subgraph, node, input, id) : std::nullopt;
      if (!role && std::ranges::count(options.trainable, constant.name) != 0) role = Weights{id};
      if (!role || seen.contains(id)) continue;
      if (!std::exchange(counted, true)) ++layers;
      const bool is_new = among(model.head) || among(model.adapters);
      if (!is_new && (options.lora_rank != 0 || !IsChosen(options, node, constant.name))) continue;
      seen.insert(id);
      candidates.push_back({*role, layers, is_new});
    }
  }
  std::vector<Weights> chosen;
  for (const Candidate& candidate : candidates) {
    if (candidate.is_new || options.last_layers == 0 ||
        candidate.layer > layers - options.last_layers) {
      chosen.push_back(candidate.weights);
    }
  }
  return chosen;
}

}  // namespace circlet::train
