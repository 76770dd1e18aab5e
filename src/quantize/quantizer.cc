#include "quantize/quantizer.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "ops/math/normalization.h"
#include "ops/nn/conv.h"
#include "ops/nn/matmul.h"
#include "ops/sequence/lstm.h"
#include "quantize/ranges.h"
#include "quantize/rewriter.h"
#include "transform/tidy.h"
#include "transform/weighted.h"

namespace circlet {
namespace {

using enum DataType;

// Below this, weights are left in float: they save nothing, and quantizing their input takes time.
constexpr int64_t kFewestWeights = 1024;
// A larger value is a mask that stands for infinity. Any range that held it would lose the rest.
constexpr float kLargestActivation = 1e8f;

bool IsModerate(Range<float> range) {
  return range.min > -kLargestActivation && range.max < kLargestActivation;
}

bool AnyNarrowed(const Widths& widths) {
  return std::ranges::any_of(widths, [](const std::vector<Width>& nodes) {
    return std::ranges::count(nodes, Width::kFloat) != std::ssize(nodes);
  });
}

}  // namespace

Quantizer::Quantizer(Graph graph, const Scheme& scheme, std::vector<Calibration> calibration)
    : graph_(std::move(graph)),
      scheme_(scheme),
      calibration_(std::move(calibration)),
      fewest_weights_(scheme.as_one ? 0 : kFewestWeights) {
  const Subgraph& main = graph_.subgraphs[0];
  calibration_.resize(main.tensors.size());
  for (const Node& node : main.nodes) {
    // It exponentiates, so the error of its input counts in full, however large that is.
    if (!node.op.Is<Softmax>() || InputAt(node, 0) == kAbsent) continue;
    float& magnitude = calibration_[node.inputs[0]].typical_magnitude;
    magnitude = std::min(magnitude, 1.0f);
  }
  if (!AnyNarrowed(Narrowest())) fewest_weights_ = 0;
  RequireSupported(AnyNarrowed(Narrowest()),
                   "the model has no float32 layer that this recipe can quantize");
}

bool Quantizer::TakesIntegers(const Node& node) const {
  const Subgraph& main = graph_.subgraphs[0];
  const std::optional<IntegerRule> rule = IntegerRuleOf(node, scheme_);
  if (!rule || node.outputs.empty()) return false;
  const auto has_range = [&](TensorId id) {
    return calibration_[id].range && IsModerate(*calibration_[id].range);
  };
  if (rule->kind == IntegerRule::kWeighted) {
    const std::optional<WeightedLayer> layer = WeightedLayerOf(main, node);
    if (!layer) return false;
    const TensorId bias = InputAt(node, layer->bias);
    return IsFloatConstant(main.tensors[node.inputs[layer->weights]]) &&
           (bias == kAbsent || IsFloatConstant(main.tensors[bias])) &&
           has_range(node.inputs[layer->input]) && has_range(node.outputs[0]);
  }
  if (EmbeddingTableOf(main, node)) return false;  // A scale for each row loses less.
  const auto is_ready = [&](TensorId id) {
    if (id == kAbsent || main.tensors[id].type.dtype != kFloat32) return true;
    if (!IsFloatConstant(main.tensors[id])) return has_range(id);
    // Where the constant only bounds or pads, saturating it changes nothing.
    return rule->kind != IntegerRule::kFree ||
           std::ranges::all_of(FloatsOf(main.tensors[id]), [](float value) {
             return IsModerate({value, value});
           });
  };
  return std::ranges::all_of(node.inputs, is_ready) && std::ranges::all_of(node.outputs, has_range);
}

std::map<int, WeightFormat> Quantizer::WeightsOf(int index, const Node& node, Width width) const {
  const Subgraph& subgraph = graph_.subgraphs[index];
  std::map<int, WeightFormat> formats;
  const auto add = [&](int position, WeightFormat format, int64_t fewest) {
    const TensorId id = InputAt(node, position);
    if (id == kAbsent || !IsFloatConstant(subgraph.tensors[id])) return;
    const Shape& shape = subgraph.tensors[id].type.shape;
    // LiteRT's 4-bit kernels need each row to start on a byte.
    if (width == Width::kNibbleWeights && format.axis == 0 && shape.back() % 2 == 0) {
      format.type = kInt4;
    }
    if (shape.elements() >= fewest) formats[position] = format;
  };
  const std::optional<WeightedLayer> layer = WeightedLayerOf(subgraph, node);
  const bool refine = !scheme_.as_one;
  if (width == Width::kFloat || node.custom || node.op.traits().control_flow) return formats;
  if (width == Width::kHalfWeights) {
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      add(i, {kFloat16}, layer && i == layer->weights ? 0 : std::max<int64_t>(fewest_weights_, 2));
    }
  } else if (width == Width::kInteger) {
    if (layer) add(layer->weights, {scheme_.weights, layer->channel_axis, refine}, 0);
  } else if (layer) {
    // A depthwise or grouped layer has few weights, and LiteRT has no hybrid kernel for groups.
    const int64_t depth = subgraph.tensors[node.inputs[layer->weights]].type.shape.back();
    const bool grouped =
        node.op.Is<DepthwiseConv2D>() ||
        (node.op.Is<Conv2D>() && subgraph.tensors[node.inputs[0]].type.shape.back() != depth);
    if (node.op.Is<TransposeConv>()) width = Width::kIntegerWeights;
    if (scheme_.as_one ? !node.op.Is<TransposeConv>() : !grouped || fewest_weights_ == 0) {
      add(layer->weights, {scheme_.weights, layer->channel_axis, refine}, fewest_weights_);
    }
  } else if (scheme_.as_one) {
    return formats;
  } else if (const std::optional<int> table = EmbeddingTableOf(subgraph, node)) {
    add(*table, {kInt8, 0, refine}, fewest_weights_);
  } else if (node.op.Is<SequenceLstm>()) {
    // The gates', peepholes' and projection's weights, which must all have one type.
    for (const int i : {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 16}) add(i, {kInt8, -1, false}, 0);
  }
  return formats;
}

const QuantizedWeights& Quantizer::Quantized(const Tensor& weights, const WeightFormat& format) {
  QuantizedWeights& entry =
      quantized_[{weights.data.data(), weights.type.shape.ToVector(), format}];
  if (entry.bytes != nullptr) return entry;
  try {
    entry = format.type == kFloat16 ? NarrowWeights(weights) : QuantizeWeights(weights, format);
  } catch (const Error&) {
    RethrowAt(Format("tensor '{}'", weights.name));
  }
  return entry;
}

Widths Quantizer::Narrowest() {
  Widths widths;
  for (int index = 0; index < std::ssize(graph_.subgraphs); ++index) {
    std::vector<Width>& nodes = widths.emplace_back();
    for (const Node& node : graph_.subgraphs[index].nodes) {
      Width width = scheme_.width;
      if (width == Width::kInteger) {
        if (index != 0 || !TakesIntegers(node)) width = Wider(index, node, width);
      } else if (WeightsOf(index, node, width).empty() ||
                 (width == Width::kHalfWeights && std::isinf(Loss(index, node, width)))) {
        width = Width::kFloat;
      }
      nodes.push_back(width);
    }
  }
  return widths;
}

Width Quantizer::Wider(int subgraph, const Node& node, Width width) {
  // Quantizing inputs to 8 bits as a node runs would lose more than 16-bit activations do.
  const bool has_step = width == Width::kNibbleWeights ||
                        (width == Width::kInteger && !scheme_.as_one &&
                         (scheme_.activations == kInt8 ||
                          EmbeddingTableOf(graph_.subgraphs[subgraph], node).has_value()));
  return has_step && !WeightsOf(subgraph, node, Width::kIntegerWeights).empty()
             ? Width::kIntegerWeights
             : Width::kFloat;
}

double Quantizer::ActivationLoss(TensorId tensor) const {
  // The median magnitude of normal values, in standard deviations.
  constexpr double kMedianMagnitude = 0.6745;
  if (tensor == kAbsent) return 0;
  const Calibration& found = calibration_[tensor];
  if (!found.range || found.typical_magnitude == 0) return 0;
  const double step = scheme_.QuantizationFor(*found.range)->scales[0];
  return step / std::sqrt(12.0) * kMedianMagnitude / found.typical_magnitude;
}

double Quantizer::Loss(int index, const Node& node, Width width) {
  const Subgraph& subgraph = graph_.subgraphs[index];
  double weights = 0;
  for (const auto& [position, format] : WeightsOf(index, node, width)) {
    weights = std::max(weights, Quantized(subgraph.tensors[node.inputs[position]], format).loss);
  }
  double activations = 0;
  if (width == Width::kInteger) {
    for (const auto* ids : {&node.inputs, &node.outputs}) {
      for (const TensorId id : *ids) activations = std::max(activations, ActivationLoss(id));
    }
  } else if (index == 0 && width != Width::kFloat && width != Width::kHalfWeights) {
    const std::optional<WeightedLayer> layer = WeightedLayerOf(subgraph, node);
    if (layer) activations = ActivationLoss(node.inputs[layer->input]);
  }
  return std::hypot(weights, activations);
}

void Quantizer::DropIslands(Widths& widths) const {
  const Subgraph& main = graph_.subgraphs[0];
  std::vector<Width>& nodes = widths[0];
  std::vector<size_t> parents(nodes.size());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root_of = [&](size_t node) {
    while (parents[node] != node) node = parents[node] = parents[parents[node]];
    return node;
  };
  const std::vector<int> producers = Producers(main);
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const TensorId id : main.nodes[i].inputs) {
      if (nodes[i] != Width::kInteger || id == kAbsent || producers[id] < 0) continue;
      if (nodes[producers[id]] == Width::kInteger) parents[root_of(i)] = root_of(producers[id]);
    }
  }
  std::vector<bool> multiplies(nodes.size());
  bool any_product = false;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (!WeightedLayerOf(main, main.nodes[i]) && !main.nodes[i].op.Is<BatchMatMul>()) continue;
    any_product = true;
    if (nodes[i] == Width::kInteger) multiplies[root_of(i)] = true;
  }
  for (size_t i = 0; any_product && i < nodes.size(); ++i) {
    if (nodes[i] == Width::kInteger && !multiplies[root_of(i)]) nodes[i] = Width::kFloat;
  }
}

Graph Quantizer::Rewrite(const Widths& widths) {
  Graph graph = graph_;
  for (int index = 0; index < std::ssize(graph.subgraphs); ++index) {
    SubgraphRewriter(*this, graph, index).Run(widths[index]);
  }
  Prune(graph);
  return graph;
}

}  // namespace circlet
