#include <algorithm>
#include <vector>

#include "backends/cpu/fusion/tails.h"
#include "ops/math/binary.h"
#include "ops/math/unary.h"
#include "ops/nn/conv.h"

namespace circlet::cpu {
namespace {

using f32::Function;

// A constant that is one number, or one for each channel, as the latter. Otherwise empty.
std::vector<float> ChannelConstants(const Operand& operand, Index channels) {
  if (!operand.constant()) return {};
  const auto values = operand.Values<float>();
  if (values.size() == 1) return std::vector<float>(channels, values[0]);
  if (IsPerChannel(operand, channels)) return {values.begin(), values.end()};
  return {};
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

// Every clamp here keeps 0, so one after another is their intersection.
void Narrow(f32::Activation& activation, Range<float> range) {
  activation.low = std::max(activation.low, range.min);
  activation.high = std::min(activation.high, range.max);
}

// The node that widens a shortcut to `channels` with zeros, for the addition alone.
const BoundNode* ChannelPadding(const Operand& addend, Index channels, const Run& run) {
  const BoundNode* pad = run.planner().sequence().Producer(addend);
  if (!pad || pad < &run.at() || run.planner().Claimed(*pad) || run.Taken(*pad) ||
      !run.planner().sequence().SoleConsumer(addend) || addend.shape.back() != channels ||
      !ImagePadding(*pad) || !PadsWithZeros(*pad)) {
    return nullptr;
  }
  const Operand& input = pad->Input(0);
  return run.Ready(&input) && input.shape.With(3, channels) == addend.shape ? pad : nullptr;
}

bool FuseAddend(Layer& layer, const BoundNode& node, const Run& run) {
  const Add* add = node.As<Add>();
  if (!add || layer.addend || layer.tail.activation.clamps() || layer.kind == Layer::kTransposeConv)
    return false;
  const Operand* addend = &OtherInput(node, *layer.output);
  if (addend->shape != layer.output->shape) return false;
  Index channels = layer.geometry.output.channels;
  if (const BoundNode* pad = ChannelPadding(*addend, channels, run)) {
    layer.nodes.push_back(pad);
    addend = &pad->Input(0);
    channels = addend->shape.back();
  } else if (!run.Ready(addend)) {
    return false;
  }
  layer.addend = addend;
  layer.tail.addend_channels = channels;
  Narrow(layer.tail.activation, FloatRange(add->activation));
  return Take(layer, node);
}

bool FuseClamp(Layer& layer, const BoundNode& node) {
  const auto range = ClampOf(node);
  if (range) Narrow(layer.tail.activation, *range);
  return range && Take(layer, node);
}

bool FuseFunction(Layer& layer, const BoundNode& node) {
  f32::Activation& activation = layer.tail.activation;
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
bool FuseSwish(Layer& layer, const Run& run) {
  const auto readers = run.planner().sequence().Consumers(*layer.output);
  if (readers.size() != 2 || run.planner().sequence().Escapes(*layer.output) ||
      !readers[0]->Is<Logistic>() || run.planner().Claimed(*readers[0]) ||
      run.Next(readers[0]->Output()) != readers[1]) {
    return false;
  }
  const Mul* mul = readers[1]->As<Mul>();
  if (!mul || mul->activation != Activation::kNone) return false;
  layer.tail.activation.function = Function::kSwish;
  layer.nodes.push_back(readers[0]);
  return Take(layer, *readers[1]);
}

// A 1x1 convolution commutes with averaging. It goes first if that makes either cheaper.
void MoveConvFirst(Layer& layer, const Run& run) {
  if ((layer.kind != Layer::kResize && layer.kind != Layer::kAveragePool) || !layer.tail.empty() ||
      layer.pad_counts)
    return;
  const BoundNode* next = run.Next(*layer.output);
  const std::optional<Layer> conv =
      next && next->Is<Conv2D>() ? DescribeLayer(*next) : std::nullopt;
  if (!conv || conv->input != layer.output || conv->groups != 1 || !conv->has_constant_weights() ||
      conv->batch != layer.batch || !conv->geometry.y.identity() || !conv->geometry.x.identity()) {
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
  layer.geometry.output.channels = after.channels;
  Take(layer, *next);
}

// The scaling of a squeeze-and-excite block, or by a constant.
std::optional<Layer> BeginScaled(const BoundNode& mul, const Run& run) {
  const Shape& shape = mul.Output().shape;
  const Operand& image = mul.Input(mul.Input(0).shape == shape ? 0 : 1);
  const Operand& scale = OtherInput(mul, image);
  if (image.shape != shape) return std::nullopt;
  Layer layer = MapOver(mul, image);
  layer.constants = ChannelConstants(scale, shape[3]);
  if (!layer.constants.empty()) {
    if (!run.MadeInRun(image)) return std::nullopt;
    layer.scales_by_constants = true;
  } else if (IsScaleOf(layer, scale)) {
    layer.scale = &scale;
  } else {
    return std::nullopt;
  }
  Narrow(layer.tail.activation, FloatRange(mul.As<Mul>()->activation));
  Take(layer, mul);
  return layer;
}

bool Fuse(Layer& layer, const BoundNode& node, const Run& run) {
  return FuseAddend(layer, node, run) || FuseClamp(layer, node) || FuseFunction(layer, node);
}

}  // namespace

// In the order of Tail: an addend, clamps, a function.
void ExtendFloats(Layer& layer, const Run& run) {
  MoveConvFirst(layer, run);
  while (layer.tail.activation.function == Function::kNone && !FuseSwish(layer, run)) {
    const BoundNode* next = run.Next(*layer.output);
    if (!next || next->Output().shape != layer.output->shape || !Fuse(layer, *next, run)) return;
  }
}

std::optional<Layer> BeginFloatMap(const BoundNode& node, const Run& run) {
  if (!KeepsType(node)) return std::nullopt;
  if (node.Is<Mul>()) return BeginScaled(node, run);
  // Other element-wise nodes are worth taking only to keep a chain going.
  for (int i = 0; i < node.input_count(); ++i) {
    const Operand* input = node.OptionalInput(i);
    if (!input || !run.MadeInRun(*input) || input->shape != node.Output().shape) continue;
    Layer layer = MapOver(node, *input);
    if (Fuse(layer, node, run)) return layer;
  }
  return std::nullopt;
}

}  // namespace circlet::cpu
