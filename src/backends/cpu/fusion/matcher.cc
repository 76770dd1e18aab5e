#include "backends/cpu/fusion/matcher.h"

#include "backends/cpu/fusion/chain.h"
#include "ops/math/binary.h"
#include "ops/math/unary.h"
#include "ops/nn/conv.h"
#include "ops/tensor/join.h"
#include "ops/tensor/pad.h"

namespace circlet::cpu::f32 {
namespace {

bool IsFloat(const BoundNode& node) {
  return node.input_count() > 0 && node.output_count() == 1 && node.OptionalInput(0) != nullptr &&
         node.Input(0).dtype == DataType::kFloat32 && node.Output().dtype == DataType::kFloat32;
}

const Operand& OtherInput(const BoundNode& binary, const Operand& one) {
  return binary.Input(&binary.Input(0) == &one ? 1 : 0);
}

bool IsPerChannel(const Operand& operand, Index channels) {
  return operand.elements() == channels && operand.shape.back() == channels;
}

// A constant that is one number, or one for each channel, as the latter. Otherwise empty.
std::vector<float> ChannelConstants(const Operand& operand, Index channels) {
  if (!operand.constant()) return {};
  const auto values = operand.Values<float>();
  if (values.size() == 1) return std::vector<float>(channels, values[0]);
  if (IsPerChannel(operand, channels)) return {values.begin(), values.end()};
  return {};
}

std::optional<PadAmounts> ZeroPadding(const BoundNode& node) {
  if (!(node.Is<Pad>() || node.Is<PadV2>()) || !IsFloat(node) || node.Input(0).rank() != 4)
    return std::nullopt;
  const Operand* value = node.OptionalInput(2);
  if (value && !(value->constant() && value->Values<float>()[0] == 0)) return std::nullopt;
  const PadAmounts amounts = ResolvePadAmounts(node);
  if (amounts.before[0] + amounts.after[0] + amounts.before[3] != 0) return std::nullopt;
  return amounts;
}

std::optional<Range<float>> ClampOf(const BoundNode& node) {
  if (node.Is<Relu>()) return Relu::kRange;
  if (node.Is<Relu6>()) return Relu6::kRange;
  if (node.Is<ReluN1To1>()) return ReluN1To1::kRange;
  if (node.Is<Relu0To1>()) return Relu0To1::kRange;
  return std::nullopt;
}

Function FunctionOf(const BoundNode& node) {
  if (node.Is<HardSwish>()) return Function::kHardSwish;
  if (node.Is<Logistic>()) return Function::kSigmoid;
  if (node.Is<Tanh>()) return Function::kTanh;
  if (const auto* gelu = node.As<Gelu>())
    return gelu->approximate ? Function::kGeluTanh : Function::kGelu;
  return Function::kNone;
}

bool IsIdentity(const Slide& slide) { return slide.size == 1 && slide.step == 1 && slide.pad == 0; }

// Every clamp here keeps 0, so one after another is their intersection.
void Narrow(Activation& activation, Range<float> range) {
  activation.low = std::max(activation.low, range.min);
  activation.high = std::min(activation.high, range.max);
}

// Finds the layers of a run. Each is computed in place of its first node, and the whole run in
// place of its own first node, so no other unclaimed node may lie between them.
class RunFinder {
 public:
  RunFinder(const Planner& planner, const BoundNode& first) : planner_(planner), at_(&first) {}

  std::optional<Group> Find() && {
    for (const BoundNode* end = &planner_.sequence().nodes().back() + 1; at_ != end; ++at_) {
      if (Taken(*at_) || Concatenate(*at_)) continue;
      std::optional<Layer> layer = planner_.Claimed(*at_) ? std::nullopt : Begin(*at_);
      if (!layer) break;
      if (layer->kind != Layer::kMean) Extend(*layer);
      nodes_.insert(nodes_.end(), layer->nodes.begin(), layer->nodes.end());
      layers_.push_back(std::move(*layer));
    }
    if (layers_.empty()) return std::nullopt;
    return Group{.nodes = std::move(nodes_),
                 .plan =
                     [layers = std::move(layers_)](Planner& planner) mutable {
                       PlanLayers(std::move(layers), planner.isa(), planner.builder());
                     },
                 .early = true};
  }

 private:
  bool Taken(const BoundNode& node) const {
    return std::find(nodes_.rbegin(), nodes_.rend(), &node) != nodes_.rend();
  }

  bool MadeInRun(const Operand& tensor) const {
    const BoundNode* producer = planner_.sequence().Producer(tensor);
    return producer != nullptr && Taken(*producer);
  }

  bool Ready(const Operand* tensor) const {
    return !tensor || planner_.Ready(*tensor, *at_) || MadeInRun(*tensor);
  }

  const BoundNode* Next(const Operand& tensor) const {
    const BoundNode* next = planner_.FusableConsumer(tensor);
    return next != nullptr && !Taken(*next) && IsFloat(*next) ? next : nullptr;
  }

  // The layer that can write `input` of a concatenation straight to its place, or null.
  Layer* SoleWriter(const Operand& input) {
    const auto writer = std::find_if(layers_.begin(), layers_.end(), [&](const Layer& layer) {
      return layer.output == &input && layer.first_channel < 0 && layer.kind != Layer::kMean &&
             layer.geometry.output == ExtentOf(input);
    });
    return writer != layers_.end() && planner_.sequence().SoleConsumer(input) ? &*writer : nullptr;
  }

  // Takes a concatenation of channels if that saves a copy. Its other inputs get a layer each.
  bool Concatenate(const BoundNode& node) {
    const auto* op = node.As<Concatenation>();
    if (!op || planner_.Claimed(node) || !IsFloat(node) || node.input_count() < 2 ||
        node.Output().rank() != 4 || op->Axis(node) != 3 ||
        op->activation != circlet::Activation::kNone) {
      return false;
    }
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
    nodes_.push_back(&node);
    std::move(copies.begin(), copies.end(), std::back_inserter(layers_));
    return true;
  }

  std::optional<Layer> Begin(const BoundNode& node) const {
    if (std::optional<Layer> layer = DescribeLayer(node)) {
      MoveConvFirst(*layer);
      return layer;
    }
    if (!IsFloat(node) || node.Output().rank() != 4) return std::nullopt;
    if (const auto amounts = ZeroPadding(node)) return BeginPadded(node, *amounts);
    if (node.Is<Mul>()) return BeginScaled(node);
    // Other element-wise nodes are worth taking only to keep a chain going.
    for (int i = 0; i < node.input_count(); ++i) {
      const Operand* input = node.OptionalInput(i);
      if (!input || !MadeInRun(*input) || input->shape != node.Output().shape) continue;
      Layer layer = MapOver(node, *input);
      if (FuseAddend(layer, node) || FuseClamp(layer, node) || FuseFunction(layer, node))
        return layer;
    }
    return std::nullopt;
  }

  // A 1x1 convolution commutes with averaging. It goes first if that makes either cheaper.
  void MoveConvFirst(Layer& layer) const {
    if ((layer.kind != Layer::kResize && layer.kind != Layer::kAveragePool) || !layer.tail.empty())
      return;
    const BoundNode* next = Next(*layer.output);
    const std::optional<Layer> conv =
        next && next->Is<Conv2D>() ? DescribeLayer(*next) : std::nullopt;
    if (!conv || conv->input != layer.output || conv->groups != 1 ||
        !conv->has_constant_weights() || !IsIdentity(conv->geometry.y) ||
        !IsIdentity(conv->geometry.x)) {
      return;
    }
    const Extent before = layer.geometry.input;
    const Extent after = conv->geometry.output;
    if (after.pixels() != layer.geometry.output.pixels() || before.pixels() > after.pixels() ||
        (before.pixels() == after.pixels() && before.channels <= after.channels)) {
      return;
    }
    layer.head = next;
    layer.filter = conv->filter;
    layer.bias = conv->bias;
    layer.tail = conv->tail;
    layer.geometry.output = after;
    Take(layer, *next);
  }

  static Layer MapOver(const BoundNode& node, const Operand& image) {
    return {.head = &node,
            .batch = image.shape[0],
            .geometry = {ExtentOf(image), ExtentOf(image)},
            .input = &image,
            .output = &image};
  }

  std::optional<Layer> BeginPadded(const BoundNode& pad, const PadAmounts& amounts) const {
    const BoundNode* next = Next(pad.Output());
    std::optional<Layer> layer =
        next && amounts.after[3] == 0 ? DescribeLayer(*next) : std::nullopt;
    if (!layer || layer->kind == Layer::kMean || layer->kind == Layer::kResize ||
        layer->kind == Layer::kTransposeConv || layer->input != &pad.Output() ||
        layer->geometry.input != ExtentOf(pad.Output()) || layer->batch != pad.Output().shape[0] ||
        !Ready(layer->filter) || !Ready(layer->bias)) {
      return std::nullopt;
    }
    Geometry& geometry = layer->geometry;
    // A pool's own padding is not zeros.
    const auto inside = [](const Slide& slide, Index outputs, Index inputs) {
      return slide.pad == 0 && slide.Under({0, outputs}).end <= inputs;
    };
    if (!layer->filter && !(inside(geometry.y, geometry.output.height, geometry.input.height) &&
                            inside(geometry.x, geometry.output.width, geometry.input.width))) {
      return std::nullopt;
    }
    layer->pad_counts = true;
    layer->input = &pad.Input(0);
    geometry.input = ExtentOf(*layer->input);
    geometry.y.pad += amounts.before[1];
    geometry.x.pad += amounts.before[2];
    layer->nodes.insert(layer->nodes.begin(), &pad);
    return layer;
  }

  // The scaling of a squeeze-and-excite block, or by a constant.
  std::optional<Layer> BeginScaled(const BoundNode& mul) const {
    const Shape& shape = mul.Output().shape;
    const Operand& image = mul.Input(mul.Input(0).shape == shape ? 0 : 1);
    const Operand& scale = OtherInput(mul, image);
    if (image.shape != shape) return std::nullopt;
    Layer layer = MapOver(mul, image);
    layer.constants = ChannelConstants(scale, shape[3]);
    if (!layer.constants.empty()) {
      if (!MadeInRun(image)) return std::nullopt;
      layer.scales_by_constants = true;
    } else if (IsPerChannel(scale, shape[3]) || scale.shape == Shape{shape[0], 1, 1, shape[3]}) {
      layer.scale = &scale;
    } else {
      return std::nullopt;
    }
    Narrow(layer.tail.activation, FloatRange(mul.As<Mul>()->activation));
    Take(layer, mul);
    return layer;
  }

  static bool Take(Layer& layer, const BoundNode& node) {
    layer.nodes.push_back(&node);
    layer.output = &node.Output();
    return true;
  }

  // In the order of Tail: an addend, clamps, a function.
  void Extend(Layer& layer) const {
    while (layer.tail.activation.function == Function::kNone && !FuseSwish(layer)) {
      const BoundNode* next = Next(*layer.output);
      if (!next || next->Output().shape != layer.output->shape) return;
      if (!FuseAddend(layer, *next) && !FuseClamp(layer, *next) && !FuseFunction(layer, *next))
        return;
    }
  }

  bool FuseAddend(Layer& layer, const BoundNode& node) const {
    const Add* add = node.As<Add>();
    if (!add || layer.addend || layer.tail.activation.clamps() ||
        layer.kind == Layer::kTransposeConv)
      return false;
    const Operand* addend = &OtherInput(node, *layer.output);
    if (addend->shape != layer.output->shape) return false;
    Index channels = layer.geometry.output.channels;
    if (const BoundNode* pad = ChannelPadding(*addend, channels)) {
      layer.nodes.push_back(pad);
      addend = &pad->Input(0);
      channels = addend->shape.back();
    } else if (!Ready(addend)) {
      return false;
    }
    layer.addend = addend;
    layer.tail.addend_channels = channels;
    Narrow(layer.tail.activation, FloatRange(add->activation));
    return Take(layer, node);
  }

  // The node that widens a shortcut to `channels` with zeros, for the addition alone.
  const BoundNode* ChannelPadding(const Operand& addend, Index channels) const {
    const BoundNode* pad = planner_.sequence().Producer(addend);
    if (!pad || pad < at_ || planner_.Claimed(*pad) || Taken(*pad) ||
        !planner_.sequence().SoleConsumer(addend) || addend.shape.back() != channels ||
        !ZeroPadding(*pad)) {
      return nullptr;
    }
    const Operand& input = pad->Input(0);
    return Ready(&input) && input.shape.With(3, channels) == addend.shape ? pad : nullptr;
  }

  static bool FuseClamp(Layer& layer, const BoundNode& node) {
    const auto range = ClampOf(node);
    if (range) Narrow(layer.tail.activation, *range);
    return range && Take(layer, node);
  }

  static bool FuseFunction(Layer& layer, const BoundNode& node) {
    Activation& activation = layer.tail.activation;
    activation.function = FunctionOf(node);
    if (activation.function != Function::kNone) return Take(layer, node);
    const Index channels = layer.geometry.output.channels;
    if (layer.kind == Layer::kTransposeConv || layer.scales_by_constants ||
        layer.output->shape.back() != channels)
      return false;
    if (const auto* leaky = node.As<LeakyRelu>()) layer.constants.assign(channels, leaky->alpha);
    if (node.Is<Prelu>() && &node.Input(0) == layer.output)
      layer.constants = ChannelConstants(node.Input(1), channels);
    if (layer.constants.empty()) return false;
    activation.function = Function::kPrelu;
    activation.slopes = layer.constants.data();
    return Take(layer, node);
  }

  // x * LOGISTIC(x)
  bool FuseSwish(Layer& layer) const {
    const auto readers = planner_.sequence().Consumers(*layer.output);
    if (readers.size() != 2 || planner_.sequence().Escapes(*layer.output) ||
        !readers[0]->Is<Logistic>() || planner_.Claimed(*readers[0]) ||
        Next(readers[0]->Output()) != readers[1]) {
      return false;
    }
    const Mul* mul = readers[1]->As<Mul>();
    if (!mul || mul->activation != circlet::Activation::kNone) return false;
    layer.tail.activation.function = Function::kSwish;
    layer.nodes.push_back(readers[0]);
    return Take(layer, *readers[1]);
  }

  const Planner& planner_;
  const BoundNode* at_;
  std::vector<const BoundNode*> nodes_;
  std::vector<Layer> layers_;
};

}  // namespace

std::optional<Group> MatchLayers(const BoundNode& node, const Planner& planner) {
  return RunFinder(planner, node).Find();
}

}  // namespace circlet::cpu::f32
