#include "quantize/rewriter.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "ops/math/conversion.h"
#include "ops/nn/conv.h"
#include "ops/nn/matmul.h"
#include "ops/tensor/gather.h"
#include "ops/tensor/join.h"
#include "ops/tensor/reshape.h"
#include "quantize/ranges.h"
#include "transform/tidy.h"
#include "transform/weighted.h"

namespace circlet {
namespace {

using enum DataType;

// Leaves half of an int32 for the sum of products.
constexpr float kLargestBias = 0x1p30f;

// Little-endian, so an element is the low bytes of its value.
AlignedBytes Narrowed(const std::vector<int64_t>& values, DataType type) {
  const size_t size = ElementSize(type);
  AlignedBytes bytes(values.size() * size);
  for (size_t i = 0; i < values.size(); ++i) std::memcpy(bytes.data() + i * size, &values[i], size);
  return bytes;
}

Range<int32_t> LimitsOf(DataType type) {
  if (type == kInt16) return {-INT16_MAX, INT16_MAX};
  return type == kInt8 ? Range<int32_t>{INT8_MIN, INT8_MAX} : Range<int32_t>{0, UINT8_MAX};
}

}  // namespace

SubgraphRewriter::SubgraphRewriter(Quantizer& quantizer, Graph& graph, int subgraph)
    : SubgraphBuilder(graph, subgraph),
      quantizer_(quantizer),
      scheme_(quantizer.scheme()),
      source_(quantizer.graph().subgraphs[subgraph]),
      forms_(source_.tensors.size()),
      scales_(source_.tensors.size()) {
  for (size_t id = 0; subgraph == 0 && id < scales_.size(); ++id) {
    const auto& range = quantizer.calibration_[id].range;
    if (range) scales_[id] = scheme_.QuantizationFor(*range);
  }
}

void SubgraphRewriter::Run(const std::vector<Width>& widths) {
  subgraph().nodes.clear();
  ShareScalesOfJoins(widths);
  const bool integer_io = scheme_.integer_io && scheme_.width == Width::kInteger;
  for (TensorId& input : subgraph().inputs) {
    if (!integer_io || scales_[input] == nullptr) continue;
    forms_[input].has_float = false;
    ReplacePort(input, NewTwin(input, scales_[input]));
  }
  for (size_t i = 0; i < widths.size(); ++i) {
    const Node& node = source_.nodes[i];
    widths[i] == Width::kInteger ? RewriteInteger(node) : RewriteFloat(node, widths[i]);
  }
  for (TensorId& output : subgraph().outputs) {
    integer_io&& scales_[output] != nullptr ? ReplacePort(output, Integers(output))
                                            : void(Floats(output));
  }
  // `circlet compare` pairs the tensors of two models by name.
  for (TensorId id = 0; id < std::ssize(forms_); ++id) {
    if (!forms_[id].has_float) tensor(forms_[id].integers[0]).name = source_.tensors[id].name;
  }
}

void SubgraphRewriter::ReplacePort(TensorId& port, TensorId twin) {
  for (SignatureDef& signature : graph().signatures) {
    if (signature.subgraph != index()) continue;
    for (auto* aliases : {&signature.inputs, &signature.outputs}) {
      for (SignatureDef::Alias& alias : *aliases) {
        if (alias.tensor == port) alias.tensor = twin;
      }
    }
  }
  tensor(twin).name = source_.tensors[port].name;
  tensor(port).name = tensor(twin).name + "_float32";
  port = twin;
}

// An input that only a CONCATENATION or the like reads is made in that node's scale at once.
void SubgraphRewriter::ShareScalesOfJoins(const std::vector<Width>& widths) {
  const std::vector<int> readers = ReaderCounts(source_);
  std::vector<bool> shared(scales_.size());
  for (size_t i = widths.size(); i-- > 0;) {
    if (widths[i] != Width::kInteger) continue;
    const Node& node = source_.nodes[i];
    const bool passes_on = node.op.Is<Reshape>() && shared[node.outputs[0]];
    if (!passes_on && IntegerRuleOf(node, scheme_)->kind != IntegerRule::kJoins) continue;
    for (const TensorId id : node.inputs) {
      if (id == kAbsent || scales_[id] == nullptr || readers[id] != 1) continue;
      scales_[id] = scales_[node.outputs[0]];
      shared[id] = true;
    }
  }
}

TensorId SubgraphRewriter::NewTwin(TensorId id, Scales scales) {
  const Tensor& real = source_.tensors[id];
  const size_t count = forms_[id].integers.size();
  return forms_[id].integers.emplace_back(subgraph().AddTensor(
      {Format("{}_{}{}", real.name, scheme_.activations, count == 0 ? "" : Format("_{}", count)),
       {scheme_.activations, real.type.shape, std::move(scales)},
       real.shape_signature}));
}

TensorId SubgraphRewriter::Floats(TensorId id) {
  if (id != kAbsent && !std::exchange(forms_[id].has_float, true)) {
    subgraph().AddNode(Dequantize{}, {forms_[id].integers[0]}, {id});
  }
  return id;
}

TensorId SubgraphRewriter::Integers(TensorId id, Scales scales) {
  const Tensor& real = source_.tensors[id];
  for (const TensorId twin : forms_[id].integers) {
    const bool any_will_do = scales == nullptr && !forms_[id].has_float;
    const Scales& wanted = scales != nullptr ? scales : scales_[id];
    if (any_will_do || (wanted != nullptr && *TypeOf(twin).quantization == *wanted)) return twin;
  }
  if (scales == nullptr) {
    scales = real.constant() ? scheme_.QuantizationFor(FiniteRange(FloatsOf(real))) : scales_[id];
  }
  const TensorId twin = NewTwin(id, scales);
  if (!real.constant()) {
    subgraph().AddNode(Quantize{}, {forms_[id].has_float ? id : forms_[id].integers[0]}, {twin});
    return twin;
  }
  std::vector<int64_t> values;
  for (const float value : FloatsOf(real)) {
    values.push_back(QuantizeValue(value, scales->scales[0], scales->zero_points[0],
                                   LimitsOf(scheme_.activations)));
  }
  tensor(twin).data = graph().Keep(Narrowed(values, scheme_.activations));
  return twin;
}

TensorId SubgraphRewriter::AddWeights(TensorId id, const QuantizedWeights& weights) {
  const auto [entry, is_new] = weights_.try_emplace(weights.bytes->data());
  if (!is_new) return entry->second;
  graph().storage.push_back(weights.bytes);
  const Tensor& real = source_.tensors[id];
  entry->second = ConstantView(real.name, weights.type, weights.bytes->span());
  if (weights.type.dtype == kFloat16) {
    entry->second = AddUnchecked(Dequantize{}, {entry->second}, {real.type}).outputs[0];
    tensor(entry->second).name = real.name + "_float32";
  }
  return entry->second;
}

// The bias less what rounding the weights adds to each channel on average; zeros if there is none.
std::vector<float> SubgraphRewriter::CorrectedBias(const Node& node,
                                                   const QuantizedWeights& weights) const {
  const WeightedLayer layer = *WeightedLayerOf(source_, node);
  // In a transposed convolution an output meets only some of the taps.
  const bool corrects = index() == 0 && !node.op.Is<TransposeConv>();
  std::vector<float> bias =
      MeanShift(source_.tensors[node.inputs[layer.weights]], weights, layer.channel_axis,
                corrects ? quantizer_.calibration_[node.inputs[layer.input]].channel_means
                         : std::span<const float>());
  const TensorId given = InputAt(node, layer.bias);
  for (size_t i = 0; i < bias.size(); ++i) {
    bias[i] = (given == kAbsent ? 0 : FloatsOf(source_.tensors[given])[i]) - bias[i];
  }
  return bias;
}

void SubgraphRewriter::RewriteFloat(Node node, Width width) {
  const Node original = node;
  for (TensorId& id : node.inputs) {
    const bool any_will_do = id != kAbsent && node.op.traits().shape_only && !forms_[id].has_float;
    id = any_will_do ? forms_[id].integers[0] : Floats(id);
  }
  const std::optional<WeightedLayer> layer = WeightedLayerOf(source_, original);
  for (const auto& [position, format] : quantizer_.WeightsOf(index(), original, width)) {
    const TensorId id = original.inputs[position];
    const QuantizedWeights& weights = quantizer_.Quantized(source_.tensors[id], format);
    node.inputs[position] = AddWeights(id, weights);
    if (width == Width::kHalfWeights) continue;
    if (node.op.Is<Gather>()) return RewriteLookup(node, position);
    if (const auto* product = node.op.As<FullyConnected>(); product && !scheme_.as_one) {
      FullyConnected op = *product;
      op.asymmetric_quantize_inputs = true;
      node.op = op;
    }
    const TensorId bias = layer ? InputAt(node, layer->bias) : kAbsent;
    if (bias == kAbsent || !IsFloatConstant(source_.tensors[bias])) continue;
    const TensorId corrected =
        SubgraphBuilder::Floats(CorrectedBias(original, weights), Dims(bias));
    tensor(corrected).name = source_.tensors[bias].name;
    node.inputs[layer->bias] = corrected;
  }
  subgraph().nodes.push_back(std::move(node));
}

// Of the operators that pick rows, only EMBEDDING_LOOKUP takes a scale for each. Its indices are
// an int32 vector.
void SubgraphRewriter::RewriteLookup(const Node& node, int table) {
  const auto add = [&](const Op& op, std::vector<TensorId> inputs, DataType type,
                       const Shape& shape) {
    return AddUnchecked(op, std::move(inputs), {{type, shape}}).outputs[0];
  };
  const TensorId indices = node.inputs[1];
  const Shape shape = Dims(indices);
  const int64_t width = Dims(node.inputs[table]).back();
  TensorId flat = add(Reshape{}, {indices, Ints({-1})}, TypeOf(indices).dtype, {shape.elements()});
  if (TypeOf(flat).dtype != kInt32) flat = add(Cast{}, {flat}, kInt32, Dims(flat));
  const TensorId rows =
      add(EmbeddingLookup{}, {flat, node.inputs[table]}, kFloat32, {shape.elements(), width});
  // One size that may vary is left to RESHAPE to work out, and more are read from the indices.
  std::vector<int64_t> sizes = tensor(indices).shape_signature;
  if (sizes.empty()) sizes = shape.ToVector();
  sizes.push_back(width);
  TensorId target = Ints(sizes);
  if (std::ranges::count(sizes, -1) > 1) {
    target =
        add(Concatenation{}, {add(ShapeOf{}, {indices}, kInt32, {shape.rank()}), Ints({width})},
            kInt32, Dims(target));
  }
  subgraph().AddNode(Reshape{}, {rows, target}, node.outputs);
}

void SubgraphRewriter::QuantizeWeightsAndBias(Node& node) {
  const Node original = node;
  const WeightedLayer layer = *WeightedLayerOf(source_, node);
  const TensorId id = node.inputs[layer.weights];
  const WeightFormat format = quantizer_.WeightsOf(0, node, Width::kInteger).at(layer.weights);
  QuantizedWeights weights = quantizer_.Quantized(source_.tensors[id], format);
  node.inputs[layer.input] = Integers(node.inputs[layer.input]);
  const float input_scale = TypeOf(node.inputs[layer.input]).scale();

  // A channel of tiny weights needs a larger scale than they do, or its bias would overflow.
  const bool wide = scheme_.activations == kInt16;
  const float largest = wide && scheme_.as_one ? kLargestBias * 0x1p15f : kLargestBias;
  std::vector<float> bias = CorrectedBias(original, weights);
  std::vector<float> least_scales;
  bool overflows = false;
  for (const float value : bias) {
    RequireSupported(std::isfinite(value), "{}: its bias is not finite", original);
    const float scale = weights.type.scale(std::ssize(least_scales));
    overflows |= least_scales.emplace_back(std::abs(value) / input_scale / largest) > scale;
  }
  if (overflows) {
    weights = QuantizeWeights(source_.tensors[id], format, least_scales);
    bias = CorrectedBias(original, weights);
  }
  node.inputs[layer.weights] = AddWeights(id, weights);

  Quantization quantization{.zero_points = std::vector<int32_t>(bias.size())};
  std::vector<int64_t> values;
  for (const float value : bias) {
    const float scale = input_scale * weights.type.scale(std::ssize(values));
    values.push_back(std::llround(double{value} / quantization.scales.emplace_back(scale)));
  }
  const TensorId given = InputAt(node, layer.bias);
  const TensorType type = {wide ? kInt64 : kInt32,
                           {std::ssize(bias)},
                           std::make_shared<const Quantization>(std::move(quantization))};
  node.inputs.resize(layer.bias + 1, kAbsent);
  node.inputs[layer.bias] =
      ConstantView(given == kAbsent ? node.name + "_bias" : source_.tensors[given].name, type,
                   graph().Keep(Narrowed(values, type.dtype)));
}

void SubgraphRewriter::RewriteInteger(Node node) {
  const IntegerRule rule = *IntegerRuleOf(node, scheme_);
  Scales shared = rule.kind == IntegerRule::kJoins ? scales_[node.outputs[0]] : nullptr;
  if (rule.kind == IntegerRule::kWeighted) {
    QuantizeWeightsAndBias(node);
  } else {
    for (TensorId& id : node.inputs) {
      if (id == kAbsent || source_.tensors[id].type.dtype != kFloat32) continue;
      id = Integers(id, shared);
      if (rule.kind == IntegerRule::kMoves) shared = TypeOf(id).quantization;
    }
  }
  if (rule.kind == IntegerRule::kFixed) shared = rule.output;
  for (TensorId& id : node.outputs) {
    forms_[id].has_float = false;
    id = NewTwin(id, shared != nullptr ? shared : scales_[id]);
  }
  subgraph().nodes.push_back(std::move(node));
}

}  // namespace circlet
