#include "train/adapt.h"

#include <fnmatch.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "graph/builder.h"
#include "ops/math/binary.h"
#include "ops/math/conversion.h"
#include "ops/math/normalization.h"
#include "ops/nn/conv.h"
#include "ops/nn/matmul.h"
#include "ops/tensor/reshape.h"
#include "train/random.h"
#include "transform/tidy.h"
#include "transform/weighted.h"

namespace circlet::train {
namespace {

using enum DataType;

// What may lie between a classifier's last layer and its output.
constexpr std::string_view kAfterLastLayer[] = {"SOFTMAX", "LOG_SOFTMAX", "LOGISTIC",   "RESHAPE",
                                                "SQUEEZE", "QUANTIZE",    "DEQUANTIZE", "ADD"};

// Other signatures would go on with the old weights.
void KeepOnlySignature(Graph& graph, const std::string& key) {
  const auto is_chosen = [&](const SignatureDef& signature) {
    return key.empty() ? signature.subgraph == 0 : signature.key == key;
  };
  std::vector<std::string> keys;
  for (const SignatureDef& signature : graph.signatures) keys.push_back(signature.key);
  std::erase_if(graph.signatures, std::not_fn(is_chosen));
  if (key.empty()) return;
  RequireArgument(!graph.signatures.empty(), "there is no signature '{}': the model has {}", key,
                  keys.empty() ? "none" : Join(keys));
  graph.signatures.resize(1);
  graph.subgraphs[0] = Subgraph(graph.subgraphs[std::exchange(graph.signatures[0].subgraph, 0)]);
}

// Converters merge equal constants, such as the zero biases of an untrained model.
void UntieUniformConstants(Subgraph& subgraph) {
  std::vector<bool> seen(subgraph.tensors.size());
  for (Node& node : subgraph.nodes) {
    for (TensorId& id : node.inputs) {
      if (id == kAbsent || !IsFloatConstant(subgraph.tensors[id])) continue;
      const std::span<const float> values = FloatsOf(subgraph.tensors[id]);
      const bool is_shared = seen[id];
      seen[id] = true;
      if (!is_shared || (values.size() == 1 && !WeightedLayerOf(subgraph, node)) ||
          std::ranges::adjacent_find(values, std::not_equal_to()) != values.end()) {
        continue;
      }
      Tensor copy = subgraph.tensors[id];
      copy.name = Format("{}_{}", copy.name, subgraph.tensors.size());
      id = subgraph.AddTensor(std::move(copy));
    }
  }
}

class Adapter : private SubgraphBuilder {
 public:
  Adapter(AdaptedModel& model, const TrainOptions& options)
      : SubgraphBuilder(model.graph, 0),
        model_(model),
        options_(options),
        random_(options.seed, 0) {}

  void ReplaceLastLayer() {
    const TensorId output =
        subgraph().outputs.at(options_.outputs.empty() ? 0 : options_.outputs[0]);
    const std::vector<int> producers = Producers(subgraph());
    bool gives_probabilities = false;
    Node last = {Reshape{}, {output}};
    do {
      const int producer = InputAt(last, 0) == kAbsent ? -1 : producers[last.inputs[0]];
      RequireSupported(producer >= 0, "output '{}' comes from no layer", tensor(output).name);
      last = subgraph().nodes[producer];
      gives_probabilities |= last.op.Is<Softmax>() || last.op.name() == "LOGISTIC";
    } while (std::ranges::count(kAfterLastLayer, last.op.name()) != 0);
    const bool is_layer = WeightedLayerOf(subgraph(), last).has_value() &&
                          (last.op.Is<FullyConnected>() ||
                           (last.op.Is<Conv2D>() && Dims(last.outputs[0]).Product(1, 3) == 1));
    // Without a product at its end, the model gives features, and the new layer follows it.
    TensorId features = is_layer ? last.inputs[0] : last.outputs[0];
    RequireSupported(Dims(features).rank() > 0 &&
                         (!is_layer || last.op.Is<FullyConnected>() ||
                          Dims(features).Product(1, 4) == Dims(last.inputs[1]).Product(1, 4)),
                     "{} cannot be replaced by a new last layer", last);
    const int64_t depth = is_layer ? Dims(last.inputs[1]).Product(1, Dims(last.inputs[1]).rank())
                                   : Dims(features).Product(1, Dims(features).rank());
    const auto add = [&](const Op& op, std::vector<TensorId> inputs, const Shape& shape) {
      Node& node = AddUnchecked(op, std::move(inputs), {{kFloat32, shape}});
      node.index = last.index;
      node.name = tensor(node.outputs[0]).name = Format("head/{}", op.name());
      return node.outputs[0];
    };
    if (TypeOf(features).dtype != kFloat32)
      features = add(Dequantize{}, {features}, Dims(features));
    model_.head = {Weights("head/weights", {options_.classes, depth}, Bound(depth)),
                   Weights("head/bias", {options_.classes}, 0)};
    const Shape scores = {Dims(features).elements() / std::max<int64_t>(depth, 1),
                          options_.classes};
    TensorId result = add(FullyConnected{}, {features, model_.head[0], model_.head[1]}, scores);
    if (gives_probabilities) result = add(Softmax{.beta = 1}, {result}, scores);

    // The output keeps its index and its name, and the old layer writes a tensor that nothing
    // reads.
    Tensor& kept = tensor(output);
    std::swap(kept.type, tensor(result).type);
    if (kept.has_dynamic_shape()) kept.shape_signature = {-1, options_.classes};
    if (!kept.has_dynamic_shape()) kept.shape_signature.clear();
    for (Node& node : subgraph().nodes) {
      for (auto* ids : {&node.inputs, &node.outputs}) {
        for (TensorId& id : *ids) id = id == output ? result : id == result ? output : id;
      }
    }
    // Its labels are those of the old classes.
    std::erase_if(graph().metadata, [](const Metadata& m) { return m.name == "TFLITE_METADATA"; });
    graph().file_bytes = {};
  }

  void AddLora() {
    std::vector<Node> nodes = std::exchange(subgraph().nodes, {});
    std::vector<bool> chosen(nodes.size());
    for (size_t i = 0; i < nodes.size(); ++i) chosen[i] = TakesAdapter(nodes[i]);
    const auto count = std::ranges::count(chosen, true);
    RequireArgument(count > 0, "no FULLY_CONNECTED layer with a float input is chosen for LoRA");
    // A language model's last product is as large as many layers, and is by custom left alone.
    const bool spares_output = count > 1 && options_.trainable.empty() && options_.last_layers == 0;
    int64_t left = count;
    for (size_t i = 0; i < nodes.size(); ++i) {
      const bool in_reach =
          chosen[i] && (left-- <= options_.last_layers || options_.last_layers == 0);
      const bool is_last =
          in_reach && left == 0 && Dims(nodes[i].inputs[1])[0] > kMostAdaptedOutputs;
      if (in_reach && !(spares_output && is_last)) {
        AddWithAdapter(std::move(nodes[i]));
      } else {
        subgraph().nodes.push_back(std::move(nodes[i]));
      }
    }
  }

 private:
  static constexpr int64_t kMostAdaptedOutputs = 16384;

  static float Bound(int64_t depth) { return 1 / std::sqrt(static_cast<float>(depth)); }

  TensorId Weights(std::string name, const Shape& shape, float bound) {
    const TensorId id = Floats(random_.Uniform(shape.elements(), bound), shape);
    tensor(id).name = std::move(name);
    return id;
  }

  bool TakesAdapter(const Node& node) const {
    return node.op.Is<FullyConnected>() && WeightedLayerOf(subgraph(), node) &&
           TypeOf(node.inputs[0]).dtype == kFloat32 &&
           std::ranges::count(model_.head, node.inputs[1]) == 0 &&
           IsChosen(options_, node, tensor(node.inputs[1]).name);
  }

  // activation(layer(x) + (x down * alpha / rank) up), where `up` starts as zeros.
  void AddWithAdapter(Node node) {
    const FullyConnected op = *node.op.As<FullyConnected>();
    const TensorId result = node.outputs[0];
    const Shape weights = Dims(node.inputs[1]);
    const int64_t rank = options_.lora_rank;
    const auto add = [&](const Op& step, std::vector<TensorId> inputs, const char* name,
                         int64_t width) {
      Tensor output = tensor(result);
      output.name = Format("{}/{}", output.name, name);
      if (output.type.rank() > 0)
        output.type.shape = output.type.shape.With(output.type.rank() - 1, width);
      if (!output.shape_signature.empty()) output.shape_signature.back() = width;
      const TensorId id = subgraph().AddTensor(std::move(output));
      subgraph().AddNode(step, std::move(inputs), {id}).index = node.index;
      return id;
    };
    FullyConnected linear = op;
    linear.activation = Activation::kNone;
    const TensorId frozen = add(linear, node.inputs, "frozen", weights[0]);
    const TensorId down = Weights(node.name + "/lora_a", {rank, weights[1]}, Bound(weights[1]));
    const TensorId up = Weights(node.name + "/lora_b", {weights[0], rank}, 0);
    model_.adapters.insert(model_.adapters.end(), {down, up});
    const FullyConnected plain{.keep_num_dims = op.keep_num_dims};
    TensorId change = add(plain, {node.inputs[0], down, kAbsent}, "lora_down", rank);
    if (options_.lora_alpha) {
      const float factor = *options_.lora_alpha / static_cast<float>(rank);
      change = add(Mul{}, {change, Float(factor)}, "lora_scaled", rank);
    }
    change = add(plain, {change, up, kAbsent}, "lora_up", weights[0]);
    subgraph().AddNode(circlet::Add{op.activation}, {frozen, change}, {result}).index = node.index;
  }

  AdaptedModel& model_;
  const TrainOptions& options_;
  SeededRandom random_;
};

}  // namespace

AdaptedModel Adapt(const Graph& model, const TrainOptions& options) {
  AdaptedModel adapted{model};
  KeepOnlySignature(adapted.graph, options.signature);
  const auto outputs = std::ssize(adapted.graph.subgraphs[0].outputs);
  RequireArgument(outputs > 0, "the model has no output");
  for (const int output : options.outputs) {
    RequireArgument(output >= 0 && output < outputs, "there is no output {}: the model has {}",
                    output, outputs);
  }
  ExposeWeights(adapted.graph);
  UntieUniformConstants(adapted.graph.subgraphs[0]);
  Adapter adapter(adapted, options);
  if (options.classes != 0) adapter.ReplaceLastLayer();
  if (options.lora_rank != 0) adapter.AddLora();
  return adapted;
}

bool IsChosen(const TrainOptions& options, const Node& node, std::string_view weights) {
  const auto matches = [&](const std::string& pattern) {
    return pattern == weights || pattern == node.name ||
           fnmatch(pattern.c_str(), std::string(weights).c_str(), 0) == 0 ||
           fnmatch(pattern.c_str(), node.name.c_str(), 0) == 0;
  };
  return (options.trainable.empty() || std::ranges::any_of(options.trainable, matches)) &&
         (!options.trainable_nodes ||
          std::ranges::count(*options.trainable_nodes, node.index) != 0);
}

}  // namespace circlet::train
