#pragma once

// The simple recurrent operators. See recurrence.h for their states and outputs.

#include "ops/fused_activation.h"
#include "ops/sequence/recurrence.h"

namespace circlet {

// h = activation(weights x + aux_weights aux + recurrent_weights h + bias), in float32.
struct RnnPass : Pass {
  const Operand* weights = nullptr;
  const Operand* aux_weights = nullptr;
  const Operand* recurrent_weights = nullptr;
  const Operand* bias = nullptr;
};

// One step. Input [B,I], weights [U,I], recurrent weights [U,U], bias [U], state [B,U].
struct Rnn {
  static constexpr std::string_view kName = "RNN";
  static constexpr OpTraits kTraits = {.stateful = true};
  Activation activation = Activation::kNone;
  bool asymmetric_quantize_inputs = false;

  void Fields(FieldList& field);
  std::vector<RnnPass> Passes(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// Input [B,T,I], or [T,B,I] if time_major.
struct SequenceRnn : Rnn {
  static constexpr std::string_view kName = "UNIDIRECTIONAL_SEQUENCE_RNN";
  bool time_major = false;

  void Fields(FieldList& field);
  std::vector<RnnPass> Passes(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// Input, the forward cell's four operands, the backward cell's, and optionally an auxiliary input
// and its forward and backward weights.
struct BidirectionalRnn : SequenceRnn {
  static constexpr std::string_view kName = "BIDIRECTIONAL_SEQUENCE_RNN";
  bool merge_outputs = false;

  void Fields(FieldList& field);
  std::vector<RnnPass> Passes(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// Each of F filters turns the input into one value and weighs its last M such values; a unit is the
// sum of `rank` filters. Input [B,I], feature weights [F,I], time weights [F,M], optional bias
// [F/rank], state [B,F*M]. With an int8 input the time weights and the state are int16.
struct Svdf {
  static constexpr std::string_view kName = "SVDF";
  static constexpr OpTraits kTraits = {.stateful = true};
  int32_t rank = 0;
  // With an int8 input, RELU is what files must say and it is not applied.
  Activation activation = Activation::kNone;
  bool asymmetric_quantize_inputs = false;

  void Fields(FieldList& field);
  Pass OnlyPass(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;

  // For an int8 input: from a filter's sum to the state, and from a unit's sum to the output.
  static Multiplier FeatureMultiplier(const BoundNode& node);
  static Multiplier OutputMultiplier(const BoundNode& node);
};

// The weights and biases hold the update gate's, the reset gate's and the candidate's in turn.
struct GruPass : Pass {
  const Operand* weights = nullptr;
  const Operand* bias = nullptr;
  const Operand* recurrent_weights = nullptr;
  const Operand* recurrent_bias = nullptr;
};

// Circle's. Input [T,B,I], weights [3H,I], optional bias [3H], recurrent weights [3H,H], optional
// bias, state. The two pairs may be swapped if I and H differ. The output is the last state.
struct Gru {
  static constexpr std::string_view kName = "GRU";
  static constexpr OpTraits kTraits = {.stateful = true};
  Activation activation = Activation::kNone;  // NONE and TANH both mean tanh.
  bool return_sequences = false;
  // Writers leave this unset on [T,1,I], so it only decides where the shapes allow either order.
  bool time_major = false;

  void Fields(FieldList& field);
  GruPass OnlyPass(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
