#include "backends/cpu/fusion/matcher.h"

#include <algorithm>
#include <iterator>
#include <unordered_map>
#include <utility>

#include "backends/cpu/fusion/chain.h"
#include "backends/cpu/fusion/tails.h"
#include "backends/cpu/gemm/operands.h"
#include "backends/cpu/layers/int8_layer.h"
#include "backends/cpu/layers/int8_pool.h"
#include "ops/tensor/join.h"
#include "ops/tensor/slice.h"

namespace circlet::cpu {
namespace {

// Whether a window that hangs over the edge of the image gives what it gives with this padding.
bool AbsorbsPad(const Layer& layer, const BoundNode& pad) {
  if (layer.kind == Layer::kConv || layer.kind == Layer::kDepthwise) return PadsWithZeros(pad);
  if (layer.is_float()) {
    // A pool's own padding is not zeros.
    return (layer.kind == Layer::kMaxPool || layer.kind == Layer::kAveragePool) &&
           PadsWithZeros(pad) && !layer.geometry.y.padded() && !layer.geometry.x.padded();
  }
  // An 8-bit maximum skips all padding, so the filler must be too low to matter.
  const Operand* value = pad.OptionalInput(2);
  return layer.kind == Layer::kMaxPool &&
         (value ? IntegerAt(value->data.data(), value->dtype, 0) : pad.Output().zero_point()) <=
             PoolRange(*layer.head).min;
}

// Whether the node joins the channels of images, and leaves their stored values as they are.
bool JoinsChannels(const BoundNode& node) {
  const auto* op = node.As<Concatenation>();
  if (!op || node.input_count() < 2 || node.Output().rank() != 4 || op->Axis(node) != 3 ||
      op->activation != Activation::kNone) {
    return false;
  }
  const Operand& output = node.Output();
  for (int i = 0; i < node.input_count(); ++i) {
    const Operand& input = node.Input(i);
    if (input.elements() == 0) return false;
    if (Is8Bit(output) && output.quantized() &&
        (!input.quantized() || input.scale() != output.scale() ||
         input.zero_point() != output.zero_point())) {
      return false;
    }
  }
  return output.dtype == DataType::kFloat32 || Is8Bit(output);
}

// Consecutive channels of an image, which are a node's outputs.
struct ChannelRanges {
  const Operand* image = nullptr;  // Null for any other node.
  Index first = 0;
};

template <typename Op>
ChannelRanges RangesOf(const BoundNode& node) {
  const Op& op = *node.As<Op>();
  if constexpr (requires { Op::kDataInput; }) {
    return {op.Axis(node) == 3 ? &node.Input(Op::kDataInput) : nullptr};
  } else {
    if (op.BeginsAtRunTime(node)) return {};
    const Region region = op.Resolve(node);
    const bool forward = std::all_of(region.step.begin(), region.step.begin() + region.size.rank(),
                                     [](int64_t step) { return step == 1; });
    if (!forward || region.size != node.Output().shape) return {};
    return {&node.Input(0), region.begin[3]};
  }
}

ChannelRanges ChannelRangesOf(const BoundNode& node) {
  const ChannelRanges ranges = node.Is<circlet::Split>() ? RangesOf<circlet::Split>(node)
                               : node.Is<SplitV>()       ? RangesOf<SplitV>(node)
                               : node.Is<Slice>()        ? RangesOf<Slice>(node)
                               : node.Is<StridedSlice>() ? RangesOf<StridedSlice>(node)
                                                         : ChannelRanges();
  if (!ranges.image || ranges.image->rank() != 4) return {};
  for (int i = 0; i < node.output_count(); ++i) {
    const Operand& part = node.Output(i);
    if (part.elements() == 0 || part.shape != ranges.image->shape.With(3, part.shape.back()))
      return {};
  }
  return ranges;
}

class RunFinder {
 public:
  RunFinder(const Planner& planner, const BoundNode& first)
      : planner_(planner), run_(planner, first) {}

  std::optional<Group> Find() && {
    const BoundNode* const end = &planner_.sequence().nodes().back() + 1;
    for (const BoundNode* node = &run_.at(); node != end; ++node) {
      if (run_.Taken(*node)) continue;
      run_.MoveTo(*node);
      if (planner_.Claimed(*node) || !(Concatenate(*node) || Cut(*node) || AddLayer(*node))) break;
    }
    if (layers_.empty()) return std::nullopt;
    return Group{.nodes = {run_.nodes().begin(), run_.nodes().end()},
                 .plan = [layers = std::move(layers_)](
                             Planner& planner) mutable { PlanLayers(std::move(layers), planner); },
                 .early = true};
  }

 private:
  bool AddLayer(const BoundNode& node) {
    std::optional<Layer> layer = Begin(node);
    if (!layer) return false;
    if (layer->kind != Layer::kMean && layer->kind != Layer::kNearest) {
      if (layer->is_float()) ExtendFloats(*layer, run_);
      if (Is8Bit(*layer->output)) ExtendBytes(*layer, run_);
    }
    Append(std::move(*layer));
    return true;
  }

  void Append(Layer layer) {
    run_.Add(layer.nodes);
    writers_[layer.output] = layers_.size();
    layers_.push_back(std::move(layer));
  }

  // Takes a split or a slice of channels, with a layer for each output, to keep a chain going.
  bool Cut(const BoundNode& node) {
    if (layers_.empty()) return false;
    auto [image, channel] = ChannelRangesOf(node);
    if (image == nullptr || !run_.MadeInRun(*image)) return false;
    for (int i = 0; i < node.output_count(); channel += node.Output(i++).shape.back()) {
      Layer layer = MapOver(node, *image);
      layer.kind = Layer::kSlice;
      layer.output = &node.Output(i);
      layer.geometry.output = ExtentOf(*layer.output);
      layer.first_input_channel = channel;
      layer.rereads = i > 0;
      if (i == 0) layer.nodes = {&node};
      Append(std::move(layer));
    }
    return true;
  }

  std::optional<Layer> Begin(const BoundNode& node) const {
    if (std::optional<Layer> layer = DescribeLayer(node)) return layer;
    if (node.output_count() != 1 || node.Output().rank() != 4) return std::nullopt;
    if (const auto amounts = ImagePadding(node)) return BeginPadded(node, *amounts);
    if (std::optional<Layer> layer = BeginByteMap(node, run_)) return layer;
    return node.Output().dtype == DataType::kFloat32 ? BeginFloatMap(node, run_) : std::nullopt;
  }

  std::optional<Layer> BeginPadded(const BoundNode& pad, const PadAmounts& amounts) const {
    const BoundNode* next = run_.Next(pad.Output());
    std::optional<Layer> layer =
        next && amounts.after[3] == 0 ? DescribeLayer(*next) : std::nullopt;
    if (!layer || layer->input != &pad.Output() ||
        layer->geometry.input != ExtentOf(pad.Output()) || layer->batch != pad.Output().shape[0] ||
        !AbsorbsPad(*layer, pad) || !run_.Ready(layer->filter) || !run_.Ready(layer->bias)) {
      return std::nullopt;
    }
    auto [input, output, y, x] = layer->geometry;
    y.pad_before += amounts.before[1];
    x.pad_before += amounts.before[2];
    layer->input = &pad.Input(0);
    layer->geometry = {ExtentOf(*layer->input), output, y, x};
    layer->pad_counts = true;
    layer->nodes.insert(layer->nodes.begin(), &pad);
    return layer;
  }

  // The layer that can write `input` of a concatenation straight to its place, or null.
  Layer* SoleWriter(const Operand& input) {
    const auto found = writers_.find(&input);
    if (found == writers_.end() || !planner_.sequence().SoleConsumer(input)) return nullptr;
    Layer& layer = layers_[found->second];
    const bool suits = layer.is_float() ? layer.kind != Layer::kMean
                                        : WritesBetweenChannels(layer, planner_.isa());
    return suits && layer.geometry.output.channels == input.shape.back() ? &layer : nullptr;
  }

  // Takes a concatenation of channels if that saves a copy. Its other inputs get a layer each.
  bool Concatenate(const BoundNode& node) {
    if (!JoinsChannels(node)) return false;
    std::vector<Layer> copies;
    Layer* last_writer = nullptr;
    Index channel = 0;
    for (int i = 0; i < node.input_count(); channel += node.Input(i++).shape.back()) {
      Layer* layer = SoleWriter(node.Input(i));
      if (layer) last_writer = layer;
      if (!layer) layer = &copies.emplace_back(MapOver(node, node.Input(i)));
      layer->output = &node.Output();
      layer->first_channel = channel;
    }
    if (!last_writer) return false;
    last_writer->nodes.push_back(&node);
    run_.Add(last_writer->nodes);
    std::move(copies.begin(), copies.end(), std::back_inserter(layers_));
    return true;
  }

  const Planner& planner_;
  Run run_;
  std::vector<Layer> layers_;
  std::unordered_map<const Operand*, size_t> writers_;  // Among the layers.
};

}  // namespace

std::optional<Group> MatchLayers(const BoundNode& node, const Planner& planner) {
  return RunFinder(planner, node).Find();
}

void BuildLayer(const BoundNode& node, Planner& planner) {
  PlanLayers({*DescribeLayer(node)}, planner);
}

}  // namespace circlet::cpu
