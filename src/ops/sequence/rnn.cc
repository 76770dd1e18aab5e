#include "ops/sequence/rnn.h"

namespace circlet {
namespace {

constexpr DataType kFloat = DataType::kFloat32;

// The cell whose operands start at input `first`.
RnnPass CellAt(const BoundNode& node, int first) {
  RnnPass pass;
  pass.weights = &node.InputOfRank(first, 2);
  pass.recurrent_weights = &node.Input(first + 1);
  pass.bias = &node.Input(first + 2);
  pass.units = pass.weights->shape[0];
  pass.states = {{&node.Input(first + 3, kFloat), pass.units}};
  return pass;
}

std::vector<RnnPass> OneWay(const BoundNode& node, int rank, bool time_major) {
  node.RequireCounts(5, 5, node.output_count());
  RnnPass pass = CellAt(node, 1);
  pass.input = &node.Input(0, kFloat, rank);
  pass.time_major = time_major;
  AssignOutputs(node, {&pass});
  return {pass};
}

Shapes InferRnn(const BoundNode& node, const std::vector<RnnPass>& passes) {
  std::vector<const Pass*> checked;
  for (const RnnPass& pass : passes) {
    const int64_t units = pass.units;
    const int64_t aux_width = pass.aux != nullptr ? pass.aux->shape.back() : 0;
    RequireFloatMatrix(pass.weights, true, {units, pass.input->shape.back()}, "weights");
    RequireFloatMatrix(pass.aux_weights, pass.aux != nullptr, {units, aux_width},
                       "auxiliary weights");
    RequireFloatMatrix(pass.recurrent_weights, true, {units, units}, "recurrent weights");
    RequireOperand(pass.bias, true, {units}, kFloat, "bias");
    checked.push_back(&pass);
  }
  return InferPasses(node, checked);
}

void CheckIntegerSvdf(const Svdf& op, const BoundNode& node, const Shape& feature,
                      const Shape& time) {
  RequireSupported(op.activation == Activation::kNone || op.activation == Activation::kRelu,
                   "with an int8 input, a fused activation is not implemented");
  RequirePerTensor(node.Input(0), "input");
  RequirePerTensor(node.Output(), "output");
  RequireSymmetric(&node.Input(1), true, feature, DataType::kInt8, "feature weights");
  RequireSymmetric(&node.Input(2), true, time, DataType::kInt16, "time weights");
  RequireSymmetric(&node.Input(4), true, node.Input(4).shape, DataType::kInt16, "state");
  Svdf::FeatureMultiplier(node);
  Svdf::OutputMultiplier(node);
}

}  // namespace

void Rnn::Fields(FieldList& field) {
  field("fused_activation_function", activation);
  field("asymmetric_quantize_inputs", asymmetric_quantize_inputs);
}

std::vector<RnnPass> Rnn::Passes(const BoundNode& node) const { return OneWay(node, 2, true); }

Shapes Rnn::Infer(const BoundNode& node) const { return InferRnn(node, Passes(node)); }

void SequenceRnn::Fields(FieldList& field) {
  Rnn::Fields(field);
  field("time_major", time_major);
}

std::vector<RnnPass> SequenceRnn::Passes(const BoundNode& node) const {
  return OneWay(node, 3, time_major);
}

Shapes SequenceRnn::Infer(const BoundNode& node) const { return InferRnn(node, Passes(node)); }

void BidirectionalRnn::Fields(FieldList& field) {
  SequenceRnn::Fields(field);
  field("merge_outputs", merge_outputs);
}

std::vector<RnnPass> BidirectionalRnn::Passes(const BoundNode& node) const {
  node.RequireCounts(9, 12, node.output_count());
  RnnPass forward = CellAt(node, 1);
  RnnPass backward = CellAt(node, 5);
  forward.aux_weights = node.OptionalInput(10);
  backward.aux_weights = node.OptionalInput(11);
  ConnectBothWays(node.Input(0, kFloat, 3), node.OptionalInput(9), forward.aux_weights != nullptr,
                  time_major, forward, backward);
  AssignOutputs(node, {&forward, &backward}, merge_outputs);
  return {forward, backward};
}

Shapes BidirectionalRnn::Infer(const BoundNode& node) const { return InferRnn(node, Passes(node)); }

void Svdf::Fields(FieldList& field) {
  field("rank", rank);
  field("fused_activation_function", activation);
  field("asymmetric_quantize_inputs", asymmetric_quantize_inputs);
}

Pass Svdf::OnlyPass(const BoundNode& node) const {
  const Operand& time = node.InputOfRank(2, 2);
  Require(rank > 0 && time.shape[0] % rank == 0 && time.shape[1] > 0,
          "time weights {} do not divide into units of rank {}", time, rank);
  Pass pass = {.input = &node.Input(0, {kFloat, DataType::kInt8}, 2),
               .units = time.shape[0] / rank,
               .states = {{&node.Input(4), time.elements()}}};
  AssignOutputs(node, {&pass});
  return pass;
}

Shapes Svdf::Infer(const BoundNode& node) const {
  node.RequireCounts(5, 5, node.output_count());
  const Pass pass = OnlyPass(node);
  const Shape& time = node.Input(2).shape;
  const Shape feature = {time[0], pass.input->shape[1]};
  const bool integer = pass.input->dtype != kFloat;
  const Operand* bias = node.OptionalInput(3);
  RequireOperand(bias, bias != nullptr, {pass.units}, integer ? DataType::kInt32 : kFloat, "bias");
  if (integer) {
    CheckIntegerSvdf(*this, node, feature, time);
  } else {
    RequireFloatMatrix(&node.Input(1), true, feature, "feature weights");
    RequireFloatFactors(&node.Input(2), true, time, "time weights");
    node.Input(4, kFloat);
  }
  return InferPasses(node, {&pass});
}

Multiplier Svdf::FeatureMultiplier(const BoundNode& node) {
  return QuantizeMultiplier(node.Input(0).scale() * node.Input(1).scale() / node.Input(4).scale());
}

Multiplier Svdf::OutputMultiplier(const BoundNode& node) {
  return QuantizeMultiplier(node.Input(4).scale() * node.Input(2).scale() / node.Output().scale());
}

void Gru::Fields(FieldList& field) {
  field("fused_activation_function", activation);
  field("return_sequences", return_sequences);
  field("time_major", time_major);
}

GruPass Gru::OnlyPass(const BoundNode& node) const {
  GruPass pass;
  pass.input = &node.Input(0, kFloat, 3);
  const bool swapped = node.InputOfRank(1, 2).shape[1] != pass.input->shape[2];
  pass.weights = &node.Input(swapped ? 3 : 1);
  pass.bias = node.OptionalInput(swapped ? 4 : 2);
  pass.recurrent_weights = &node.Input(swapped ? 1 : 3);
  pass.recurrent_bias = node.OptionalInput(swapped ? 2 : 4);
  pass.units = node.Input(1).shape[0] / 3;
  const Operand& state = node.Input(5, kFloat);
  pass.states = {{&state, pass.units}};
  const auto is_batch = [&](int axis) {
    return pass.input->shape[axis] * pass.units == state.elements();
  };
  pass.time_major = time_major || (is_batch(1) && !is_batch(0));
  pass.last_step_only = !return_sequences;
  AssignOutputs(node, {&pass});
  return pass;
}

Shapes Gru::Infer(const BoundNode& node) const {
  node.RequireCounts(6, 6);
  RequireSupported(activation == Activation::kNone || activation == Activation::kTanh,
                   "an activation other than TANH is not implemented");
  const GruPass pass = OnlyPass(node);
  Require(pass.steps() > 0 || return_sequences, "input {} has no last step", *pass.input);
  const int64_t rows = 3 * pass.units;
  RequireFloatMatrix(pass.weights, true, {rows, pass.input->shape[2]}, "weights");
  RequireFloatMatrix(pass.recurrent_weights, true, {rows, pass.units}, "recurrent weights");
  for (const Operand* bias : {pass.bias, pass.recurrent_bias}) {
    RequireOperand(bias, bias != nullptr, {rows}, kFloat, "bias");
  }
  return InferPasses(node, {&pass});
}

}  // namespace circlet
