// Recurrent operations. Their states are plain inputs and outputs, as ours may be.

#include "base/error.h"
#include "ops/sequence/lstm.h"
#include "ops/sequence/rnn.h"
#include "ops/tensor/generate.h"
#include "ops/tensor/join.h"
#include "ops/tensor/pad.h"
#include "ops/tensor/rearrange.h"
#include "ops/tensor/reshape.h"
#include "ops/tensor/slice.h"
#include "translate/translator.h"

namespace circlet::nnapi {
namespace {

// The fused activations, tanh and sigmoid.
Activation CellActivation(const Translator& at, int input) {
  const auto activation = static_cast<Activation>(at.Int(input));
  const bool smooth = activation == Activation::kTanh || activation == kSigmoidActivation;
  return smooth ? activation : at.Fused(input);
}

// With the activation and the two clips, which start at input `first`.
template <typename T>
T LstmWithOptions(const Translator& at, int first) {
  T op;
  op.activation = CellActivation(at, first);
  op.cell_clip = at.Float(first + 1);
  op.proj_clip = at.Float(first + 2);
  return op;
}

// The first `count` inputs, then those from `norms` on.
std::vector<TensorId> WithNorms(Translator& at, int count, int norms) {
  std::vector<TensorId> inputs = at.Ins(0, count);
  for (const TensorId norm : at.Ins(norms, at.input_count())) inputs.push_back(norm);
  return inputs;
}

Results LstmStep(Translator& at) {
  const auto y = at.ApplyMany(LstmWithOptions<Lstm>(at, 20), WithNorms(at, 20, 23),
                              {at.Out(3), at.Out(1), at.Out(2)});
  const int gates = at.Has(1) ? kLstmGates : kLstmGates - 1;
  const TensorId scratch = at.Apply(Tile{}, {at.Apply(ZerosLike{}, {y[2]}), at.Ints({1, gates})});
  return {scratch, y[1], y[2], y[0]};
}

Results LstmSequence(Translator& at) {
  auto op = LstmWithOptions<SequenceLstm>(at, 20);
  op.time_major = at.Bool(23);
  return at.ApplyMany(op, WithNorms(at, 20, 24), at.Outs());
}

Results LstmBothWays(Translator& at) {
  auto op = LstmWithOptions<BidirectionalLstm>(at, 48);
  op.merge_outputs = at.Bool(51);
  op.time_major = at.Bool(52);
  return at.ApplyMany(op, WithNorms(at, 48, 53), at.Outs());
}

Results QuantizedLstm(Translator& at) {
  Lstm op;
  op.activation = Activation::kTanh;
  op.cell_clip = at.Float(24);
  op.proj_clip = at.Float(25);
  const auto scaled = [&](DataType type, float scale, int32_t zero_point) {
    return at.NewTensor({type, Shape(), PerTensor(scale, zero_point)});
  };
  std::vector<TensorId> intermediates(kLstmGates);
  for (int gate = 0; gate < kLstmGates; ++gate) {
    intermediates[gate] = scaled(DataType::kInt16, at.Float(26 + gate), 0);
  }
  intermediates.push_back(scaled(DataType::kInt8, at.Float(31), at.Int(30)));
  const auto y = at.ApplyMany(op, at.Ins(0, 24), {at.Out(2), at.Out(0), at.Out(1)}, intermediates);
  return {y[1], y[2], y[0]};
}

// Our basic kernel has one matrix for all gates. Android puts the recurrent weights first in it,
// although it is multiplied by the input followed by the state; its test vectors depend on that.
Results Quantized16BitLstm(Translator& at) {
  const auto stacked = [&](int first) {
    return at.Apply(Concatenation{0}, {at.In(first + kInputGate), at.In(first + kCellGate),
                                       at.In(first + kForgetGate), at.In(first + kOutputGate)});
  };
  const TensorId weights = at.Apply(Concatenation{1}, {stacked(5), stacked(1)});
  Lstm op;
  op.activation = Activation::kTanh;
  op.kernel_type = Lstm::Kernel::kBasic;
  const auto y = at.ApplyMany(op, {at.In(0), at.In(14), weights, stacked(9), at.In(13)},
                              {at.Out(1), at.Out(0), at.Out(1), at.Out(0)});
  return {y[1], y[0]};
}

Results RnnStep(Translator& at) {
  const auto y = at.ApplyMany(Rnn{CellActivation(at, 5)}, at.Ins(0, 5), at.Outs());
  return {y[1], y[0]};
}

Results RnnSequence(Translator& at) {
  SequenceRnn op;
  op.activation = CellActivation(at, 5);
  op.time_major = at.Int(6) != 0;
  return at.ApplyMany(op, at.Ins(0, 5), at.Outs());
}

Results RnnBothWays(Translator& at) {
  BidirectionalRnn op;
  op.activation = CellActivation(at, 12);
  op.time_major = at.Bool(13);
  op.merge_outputs = at.Bool(14);
  return at.ApplyMany(op, at.Ins(0, 12), at.Outs());
}

// Moves each filter's memory one place to the left or right, and fills the gap with zero.
TensorId ShiftMemory(Translator& at, TensorId state, bool left) {
  const TensorId dims = at.Apply(Concatenation{0}, {at.Ints({-1}), at.DimsOf(at.In(2), {1})});
  const TensorId rows = at.Apply(Reshape{}, {state, dims});
  const TensorId padded = at.Apply(Pad{}, {rows, at.Ints({0, 0, 1, 1}, {2, 2})});
  const TensorId moved = at.Apply(Slice{}, {padded, at.Ints({0, left ? 2 : 0}), dims});
  return at.Apply(Reshape{}, {moved, at.DimsOf(state)});
}

// NNAPI shifts the memory after a step, and our operator before.
Results SvdfStep(Translator& at) {
  std::vector<TensorId> inputs = at.Ins(0, 5);
  inputs[4] = ShiftMemory(at, inputs[4], false);
  const auto y = at.ApplyMany(Svdf{at.Int(5), CellActivation(at, 6)}, inputs, at.Outs());
  return {ShiftMemory(at, y[1], true), y[0]};
}

// Which of a cell's weights may be omitted depends on the others, so the operators check that.
constexpr OperationRule kRules[] = {
    {CIRCLET_OPERATION(LSTM), kFloats, "XX?17XXiff>X4 XX?17XXiffX?4>X4", LstmStep},
    {CIRCLET_OPERATION(UNIDIRECTIONAL_SEQUENCE_LSTM), kFloats, "XX?17XXiffbX?4>X XX?17XXiffbX?4>X3",
     LstmSequence},
    {CIRCLET_OPERATION(BIDIRECTIONAL_SEQUENCE_LSTM), kFloats, "XX?34X4X?9iffbbX?8>XX*",
     LstmBothWays},
    {CIRCLET_OPERATION(QUANTIZED_LSTM), 1 << ANEURALNETWORKS_TENSOR_QUANT8_ASYMM_SIGNED,
     "XT?17XTT?4f6if>XTX", QuantizedLstm},
    {CIRCLET_OPERATION(QUANTIZED_16BIT_LSTM), 1 << ANEURALNETWORKS_TENSOR_QUANT8_ASYMM, "X9I4TX>TX",
     Quantized16BitLstm},
    {CIRCLET_OPERATION(RNN), kFloats, "X5i>XX", RnnStep},
    {CIRCLET_OPERATION(UNIDIRECTIONAL_SEQUENCE_RNN), kFloats, "X5ii>X X5ii>XX", RnnSequence},
    {CIRCLET_OPERATION(BIDIRECTIONAL_SEQUENCE_RNN), kFloats, "X9X?3ibb>XX*", RnnBothWays},
    {CIRCLET_OPERATION(SVDF), kFloats, "X3X?Xii>XX", SvdfStep},
};

}  // namespace

std::span<const OperationRule> RecurrentRules() { return kRules; }

}  // namespace circlet::nnapi
