#include "ops/sequence/lstm.h"

#include "ops/math/fixed_math.h"
#include "ops/sequence/integer_lstm.h"

namespace circlet {
namespace {

using enum DataType;

// Where a cell's groups of operands start among the inputs. -1 for none.
struct CellInputs {
  int cell;
  int states;
  int norms;
  int aux_weights = -1;
};

LstmPass CellAt(const BoundNode& node, CellInputs at) {
  constexpr int kRecurrent = 4, kPeepholes = 8, kBiases = 11, kProjection = 15;
  LstmPass pass;
  for (int gate = 0; gate < kLstmGates; ++gate) {
    const int peephole = at.cell + kPeepholes + std::min<int>(gate, kCellGate);
    pass.gates[gate] = {
        .weights = node.OptionalInput(at.cell + gate),
        .aux_weights = at.aux_weights < 0 ? nullptr : node.OptionalInput(at.aux_weights + gate),
        .recurrent_weights = node.OptionalInput(at.cell + kRecurrent + gate),
        .peephole = gate == kCellGate ? nullptr : node.OptionalInput(peephole),
        .norm = node.OptionalInput(at.norms + gate),
        .bias = node.OptionalInput(at.cell + kBiases + gate)};
  }
  pass.projection = node.OptionalInput(at.cell + kProjection);
  pass.projection_bias = node.OptionalInput(at.cell + kProjection + 1);
  pass.cells = node.InputOfRank(at.cell + kOutputGate, 2).shape[0];
  pass.units =
      pass.projection != nullptr ? node.InputOfRank(at.cell + kProjection, 2).shape[0] : pass.cells;
  pass.states = {{&node.Input(at.states), pass.units}, {&node.Input(at.states + 1), pass.cells}};
  return pass;
}

std::vector<LstmPass> OneWay(const BoundNode& node, int rank, bool time_major) {
  node.RequireCounts(20, 24, node.output_count());
  LstmPass pass = CellAt(node, {.cell = 1, .states = 18, .norms = 20});
  pass.input = &node.Input(0, {kFloat32, kInt8}, rank);
  pass.time_major = time_major;
  AssignOutputs(node, {&pass});
  return {pass};
}

// Checks operands for a float32 cell or for an integer one.
struct Checker {
  bool integer;

  void Matrix(const Operand* weights, bool wanted, const Shape& shape,
              std::string_view role) const {
    integer ? RequireSymmetric(weights, wanted, shape, kInt8, role)
            : RequireFloatMatrix(weights, wanted, shape, role);
  }
  void Factors(const Operand* weights, bool wanted, int64_t size, std::string_view role) const {
    integer ? RequireSymmetric(weights, wanted, {size}, kInt16, role)
            : RequireFloatFactors(weights, wanted, {size}, role);
  }
  void Bias(const Operand* bias, bool wanted, int64_t size, std::string_view role) const {
    RequireOperand(bias, wanted, {size}, integer ? kInt32 : kFloat32, role);
  }
};

void CheckGate(const LstmPass& pass, int index, Checker check) {
  const LstmGate& gate = pass.gates[index];
  const LstmGate& example = pass.gates[kOutputGate];  // The gates have the same optional parts.
  const bool wanted = index >= pass.first_gate();
  const int64_t cells = pass.cells;
  check.Matrix(gate.weights, wanted, {cells, pass.input->shape.back()}, "weights");
  check.Bias(gate.bias, wanted, cells, "bias");
  if (!check.integer && gate.recurrent_weights != nullptr && gate.recurrent_weights->rank() == 1 &&
      pass.units == cells) {
    check.Factors(gate.recurrent_weights, wanted, cells, "recurrent weights");
  } else {
    check.Matrix(gate.recurrent_weights, wanted, {cells, pass.units}, "recurrent weights");
  }
  if (!wanted) return;
  const int64_t aux_width = pass.aux != nullptr ? pass.aux->shape.back() : 0;
  check.Matrix(gate.aux_weights, pass.aux != nullptr, {cells, aux_width}, "auxiliary weights");
  check.Factors(gate.peephole, example.peephole != nullptr && index != kCellGate, cells,
                "peephole weights");
  check.Factors(gate.norm, example.norm != nullptr, cells, "layer norm weights");
}

void CheckCell(const LstmOptions& options, const BoundNode& node, const LstmPass& pass) {
  constexpr std::string_view kGateNames[] = {"input gate", "forget gate", "cell gate",
                                             "output gate"};
  const Checker check = {.integer = pass.input->dtype == kInt8};
  Require(pass.cells > 0, "the cell has no units");
  for (int gate = 0; gate < kLstmGates; ++gate) {
    try {
      CheckGate(pass, gate, check);
    } catch (...) {
      RethrowAt(kGateNames[gate]);
    }
  }
  const bool projected = pass.projection != nullptr;
  check.Matrix(pass.projection, projected, {pass.units, pass.cells}, "projection weights");
  check.Bias(pass.projection_bias, projected && pass.projection_bias != nullptr, pass.units,
             "projection bias");
  const Operand& output = *pass.states[0].tensor;
  const Operand& cell = *pass.states[1].tensor;
  RequireOperand(&output, true, output.shape, pass.input->dtype, "output state");
  RequireOperand(&cell, true, cell.shape, check.integer ? kInt16 : kFloat32, "cell state");
  if (check.integer) IntegerLstmOf(options, node, pass);
}

Shapes InferLstm(const LstmOptions& options, const BoundNode& node,
                 const std::vector<LstmPass>& passes) {
  Require(options.cell_clip >= 0 && options.proj_clip >= 0,
          "cell_clip is {} and proj_clip is {}; expected 0 or more", options.cell_clip,
          options.proj_clip);
  std::vector<const Pass*> checked;
  for (const LstmPass& pass : passes) {
    CheckCell(options, node, pass);
    checked.push_back(&pass);
  }
  return InferPasses(node, checked);
}

void CheckBasicQuantization(const BoundNode& node) {
  RequirePerTensor(node.Input(2), "weight tensor");
  RequirePerTensor(node.Input(3), "bias");
  RequireSupported(PowerOfTwoExponent(node.Output(1).scale()) == -11,
                   "the cell has scale {}; expected 2^-11", node.Output(1).scale());
  Lstm::BasicMultiplier(node);
}

Shapes InferBasic(const LstmOptions& options, const BoundNode& node) {
  node.RequireCounts(5, 5, 4);
  RequireSupported(
      options.activation == Activation::kTanh && options.cell_clip == 0 && options.proj_clip == 0,
      "the basic kernel needs activation TANH, and has no cell_clip or proj_clip");
  const Operand& input = node.Input(0, {kFloat32, kUint8}, 2);
  const bool integer = input.dtype == kUint8;
  const DataType cell_type = integer ? kInt16 : kFloat32;
  const int64_t batches = input.shape[0];
  const int64_t units = node.InputOfRank(1, 2).shape[1];
  const int64_t depth = input.shape[1] + units;
  Require(units > 0, "the cell has no units");
  RequireOperand(&node.Input(1), true, {batches, units}, input.dtype, "output state");
  RequireOperand(&node.Input(2), true, {kLstmGates * units, depth}, input.dtype, "weights");
  RequireOperand(&node.Input(3), true, {kLstmGates * units}, integer ? kInt32 : kFloat32, "bias");
  RequireOperand(&node.Input(4), true, {batches, units}, cell_type, "cell state");
  for (int i = 0; i < node.output_count(); ++i)
    node.Output(i, i % 2 == 0 ? input.dtype : cell_type);
  if (integer) CheckBasicQuantization(node);
  return std::vector<Shape>{
      {batches, units}, {batches, units}, {batches, depth}, {batches, kLstmGates * units}};
}

}  // namespace

void LstmOptions::Fields(FieldList& field) {
  field("fused_activation_function", activation);
  field("cell_clip", cell_clip);
  field("proj_clip", proj_clip);
  field("asymmetric_quantize_inputs", asymmetric_quantize_inputs);
}

void Lstm::Fields(FieldList& field) {
  LstmOptions::Fields(field);
  field("kernel_type", kernel_type);
}

std::vector<LstmPass> Lstm::Passes(const BoundNode& node) const { return OneWay(node, 2, true); }

Shapes Lstm::Infer(const BoundNode& node) const {
  return kernel_type == Kernel::kBasic ? InferBasic(*this, node)
                                       : InferLstm(*this, node, Passes(node));
}

Multiplier Lstm::BasicMultiplier(const BoundNode& node) {
  return QuantizeMultiplier(0x1p12 * node.Input(3).scale());
}

void SequenceLstm::Fields(FieldList& field) {
  LstmOptions::Fields(field);
  field("time_major", time_major);
  field.Ignore("diagonal_recurrent_tensors");  // Their rank says it.
}

std::vector<LstmPass> SequenceLstm::Passes(const BoundNode& node) const {
  return OneWay(node, 3, time_major);
}

Shapes SequenceLstm::Infer(const BoundNode& node) const {
  return InferLstm(*this, node, Passes(node));
}

void BidirectionalLstm::Fields(FieldList& field) {
  LstmOptions::Fields(field);
  field("merge_outputs", merge_outputs);
  field("time_major", time_major);
}

std::vector<LstmPass> BidirectionalLstm::Passes(const BoundNode& node) const {
  constexpr int kAuxInput = 39;
  node.RequireCounts(kAuxInput, 56, node.output_count());
  LstmPass forward = CellAt(node, {.cell = 1, .states = 35, .norms = 48, .aux_weights = 40});
  LstmPass backward = CellAt(node, {.cell = 18, .states = 37, .norms = 52, .aux_weights = 44});
  ConnectBothWays(node.Input(0, kFloat32, 3), node.OptionalInput(kAuxInput),
                  forward.gates[kForgetGate].aux_weights != nullptr, time_major, forward, backward);
  AssignOutputs(node, {&forward, &backward}, merge_outputs);
  return {forward, backward};
}

Shapes BidirectionalLstm::Infer(const BoundNode& node) const {
  return InferLstm(*this, node, Passes(node));
}

}  // namespace circlet
