#pragma once

// See recurrence.h for the states and outputs. A cell has 17 operands in a row:
//   input weights [C,I] of the input, forget, cell and output gates; their recurrent weights [C,U];
//   peephole weights [C] of the input, forget and output gates; the four biases [C];
//   projection weights [U,C] and bias [U].
// Optional are the whole input gate (it is then 1 - forget), the peepholes and the projection.

#include <array>

#include "ops/fused_activation.h"
#include "ops/sequence/recurrence.h"

namespace circlet {

enum LstmGateIndex { kInputGate, kForgetGate, kCellGate, kOutputGate, kLstmGates };

struct LstmGate {
  const Operand* weights = nullptr;
  const Operand* aux_weights = nullptr;
  const Operand* recurrent_weights = nullptr;  // Or just their diagonal, [C].
  const Operand* peephole = nullptr;
  const Operand* norm = nullptr;  // Layer normalization's weights. The bias then comes after it.
  const Operand* bias = nullptr;
};

// Its states are the output [B,U] and the cell [B,C].
struct LstmPass : Pass {
  int64_t cells = 0;
  std::array<LstmGate, kLstmGates> gates;
  const Operand* projection = nullptr;
  const Operand* projection_bias = nullptr;

  // kForgetGate if there is no input gate.
  int first_gate() const { return gates[kInputGate].weights != nullptr ? kInputGate : kForgetGate; }
};

struct LstmOptions {
  static constexpr OpTraits kTraits = {.stateful = true};
  Activation activation = Activation::kNone;  // Of the cell gate and of the cell on its way out.
  float cell_clip = 0;                        // 0 for none.
  float proj_clip = 0;
  bool asymmetric_quantize_inputs = false;

  void Fields(FieldList& field);
};

// One step. Input [B,I], a cell, its two states, and optionally four gates' layer norm weights [C].
// The input is float32, or int8 as in integer_lstm.h.
//
// The basic kernel has other operands. Inputs: x [B,I], the last output [B,U], weights [4U,I+U] of
// the input, cell, forget and output gates, bias [4U], the last cell [B,U]. Outputs: the output,
// the cell, the first two inputs joined, and the gates before their activations. All are float32;
// or the cells are int16 Q4.11, the gates int16 Q3.12, the bias int32 and the rest uint8.
struct Lstm : LstmOptions {
  static constexpr std::string_view kName = "LSTM";
  enum class Kernel { kFull, kBasic, kLast = kBasic };
  Kernel kernel_type = Kernel::kFull;

  void Fields(FieldList& field);
  std::vector<LstmPass> Passes(const BoundNode& node) const;  // Of the full kernel.
  Shapes Infer(const BoundNode& node) const;

  // Of the quantized basic kernel: from a gate's sum to Q3.12.
  static Multiplier BasicMultiplier(const BoundNode& node);
};

// Like the full Lstm, with input [B,T,I], or [T,B,I] if time_major.
struct SequenceLstm : LstmOptions {
  static constexpr std::string_view kName = "UNIDIRECTIONAL_SEQUENCE_LSTM";
  bool time_major = false;

  void Fields(FieldList& field);
  std::vector<LstmPass> Passes(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// Input, the forward cell, the backward cell, their four states; then optionally an auxiliary
// input, each cell's four weights for it, and each cell's four layer norm weights. Float32 only.
struct BidirectionalLstm : LstmOptions {
  static constexpr std::string_view kName = "BIDIRECTIONAL_SEQUENCE_LSTM";
  bool merge_outputs = false;
  bool time_major = true;

  void Fields(FieldList& field);
  std::vector<LstmPass> Passes(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
