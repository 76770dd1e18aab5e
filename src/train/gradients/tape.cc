#include "train/gradients/tape.h"

#include <algorithm>

#include "ops/gradient/gradient.h"
#include "ops/math/conversion.h"
#include "transform/tidy.h"

namespace circlet::train {
namespace {

// Their outputs are flat wherever they have a slope at all.
constexpr std::string_view kStepFunctions[] = {"CEIL",  "FLOOR", "FLOOR_DIV",
                                               "ROUND", "SIGN",  "ZEROS_LIKE"};

const Rules& AllRules() {
  static const Rules rules = [] {
    Rules all;
    AddElementwiseRules(all);
    AddLayerRules(all);
    AddMovementRules(all);
    AddReductionRules(all);
    return all;
  }();
  return rules;
}

Var Unbroadcast(Var gradient, const Shape& shape) {
  const Shape wide = gradient.shape();
  if (wide.elements() == shape.elements()) return Reshaped(gradient, shape);
  // A sum of rows is what a bias needs, and what back ends do best.
  if (shape.elements() == shape.back() && shape.back() == wide.back()) {
    return Reshaped(SumOver(AsRows(gradient), {0}), shape);
  }
  std::vector<int64_t> axes;
  for (int axis = 0; axis < wide.rank(); ++axis) {
    if (shape.PaddedTo(wide.rank())[axis] != wide[axis]) axes.push_back(axis);
  }
  return Reshaped(SumOver(gradient, axes), shape);
}

}  // namespace

Tape::Tape(SubgraphBuilder& builder, const std::vector<TensorId>& parameters)
    : builder_(builder),
      node_count_(builder.subgraph().nodes.size()),
      producers_(Producers(builder.subgraph())),
      varies_(producers_.size()),
      gradients_(producers_.size(), kAbsent) {
  for (const TensorId id : parameters) varies_[id] = true;
  for (const Node& node : builder.subgraph().nodes) {
    if (std::ranges::count(kStepFunctions, node.op.name()) != 0 ||
        std::ranges::none_of(node.inputs, [&](TensorId id) {
          return Varies({&builder, id});
        })) {
      continue;
    }
    for (const TensorId id : node.outputs) {
      const TensorType type = builder.TypeOf(id);
      const bool is_index = TypeSet{kIntegerTypes, DataType::kBool}.Contains(type.dtype);
      varies_[id] = !is_index || type.quantized();
    }
  }
}

void Tape::Add(Var x, Var gradient) {
  if (Varies(x)) gradients_[x.id] = Plus(GradientOf(x), Unbroadcast(gradient, x.shape())).id;
}

Var Tape::Redecoded(Var weights) const {
  const int producer = producers_[weights.id];
  if (producer >= 0 && !Varies(weights) &&
      builder_.subgraph().nodes[producer].op.Is<Dequantize>()) {
    weights.id = builder_.subgraph().nodes[producer].inputs[0];
  }
  return weights.dtype() == DataType::kFloat32 ? weights : Apply(Dequantize{}, {weights});
}

void Tape::Run() {
  for (size_t position = node_count_; position-- > 0;) {
    const Node node = builder_.subgraph().nodes[position];
    if (std::ranges::all_of(node.outputs, [&](TensorId id) { return gradients_[id] == kAbsent; })) {
      continue;
    }
    const size_t first = builder_.subgraph().nodes.size();
    try {
      const auto rule = AllRules().find(node.op.name());
      RequireSupported(
          rule != AllRules().end() && builder_.TypeOf(node.outputs[0]).dtype == DataType::kFloat32,
          "it has no gradient in {}, so no layer before it can be trained",
          builder_.TypeOf(node.outputs[0]).dtype);
      rule->second(Backward(*this, builder_, node));
    } catch (const Error&) {
      RethrowAt(ToString(node));
    }
    for (size_t i = first; i < builder_.subgraph().nodes.size(); ++i) {
      builder_.subgraph().nodes[i].index = node.index;
      builder_.subgraph().nodes[i].name = "gradient of " + node.name;
    }
  }
}

Backward::Backward(Tape& tape, SubgraphBuilder& builder, const Node& node)
    : NodeView(builder, node), tape_(tape), gradient_(GradientOfOutput(0)) {
  const Attributes attributes = node.op.attributes();
  const Attribute* fused = FindAttribute(attributes, "fused_activation_function");
  if (fused == nullptr || fused->ints[0] == 0) return;
  gradient_ = ThroughClamp(gradient_, y(), FloatRange(static_cast<Activation>(fused->ints[0])));
}

Var Backward::GradientOfOutput(int output) const {
  const Var gradient = tape_.GradientOf(y(output));
  return gradient ? gradient : y().Zeros(y(output).shape());
}

Var ThroughClamp(Var g, Var y, Range<float> range) {
  if (range.min == 0 && range.max == ReluGrad::kRange.max) return Apply(ReluGrad{}, {g, y});
  if (range.min == 0 && range.max == Relu6Grad::kRange.max) return Apply(Relu6Grad{}, {g, y});
  return Choose(y > range.min, Choose(y < range.max, g, 0), 0);
}

}  // namespace circlet::train
