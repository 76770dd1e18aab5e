#pragma once

// What the recurrent operators have in common: a cell that passes over a batch of sequences.
//
// A state that is a variable tensor is updated in place, and so lasts from run to run. Any other
// tensor only gives the state to start from. After its own outputs, a node may have one more for
// each of its states, which receives the state's final value.

#include <cstdint>
#include <vector>

#include "graph/bound_node.h"
#include "ops/nn/weights.h"

namespace circlet {

// An activation for cells alone. NNAPI has it, with this number; the schema does not.
inline constexpr auto kSigmoidActivation = static_cast<Activation>(6);

struct RecurrentState {
  const Operand* tensor = nullptr;  // Has `size` values for each sequence.
  int64_t size = 0;
  const Operand* final_value = nullptr;
};

// One cell's way through the input. Lasts as long as the BoundNode.
struct Pass {
  const Operand* input = nullptr;  // [batches, width] for one step, or else of rank 3.
  const Operand* aux = nullptr;    // A second input of as many rows, for stacked layers.
  bool time_major = true;
  bool backward = false;
  int64_t units = 0;  // What the cell gives for each step.
  std::vector<RecurrentState> states;
  const Operand* output = nullptr;
  int64_t output_offset = 0;  // Within a row of the output, which two passes may share.
  bool last_step_only = false;

  int64_t steps() const { return input->rank() == 2 ? 1 : input->shape[time_major ? 0 : 1]; }
  int64_t batches() const { return input->shape[input->rank() == 3 && time_major ? 1 : 0]; }
};

// Gives each pass its outputs. With `merged` they share the first.
void AssignOutputs(const BoundNode& node, const std::vector<Pass*>& passes, bool merged = false);

// Checks the passes' inputs, states and outputs against each other, and gives the node's shapes.
Shapes InferPasses(const BoundNode& node, const std::vector<const Pass*>& passes);

// Gives the two passes of a bidirectional operator their inputs. With `aux_weights` both read `aux`
// as well as `input`. Without, `aux` takes the place of `input` for the backward pass.
void ConnectBothWays(const Operand& input, const Operand* aux, bool aux_weights, bool time_major,
                     Pass& forward, Pass& backward);

// `operand` is there if and only if it is `wanted`, and then has that shape and one of those types.
void RequireOperand(const Operand* operand, bool wanted, const Shape& shape, TypeSet types,
                    std::string_view role);

// How `weights` [rows, columns] multiply a float32 vector.
Arithmetic FloatArithmetic(const Operand& weights);
void RequireFloatMatrix(const Operand* weights, bool wanted, const Shape& shape,
                        std::string_view role);
// Weights that multiply float32 values one by one: float32, or int8 with one scale.
void RequireFloatFactors(const Operand* weights, bool wanted, const Shape& shape,
                         std::string_view role);

// Weights of an integer cell: of `type`, with one scale and no zero point.
void RequireSymmetric(const Operand* weights, bool wanted, const Shape& shape, DataType type,
                      std::string_view role);

}  // namespace circlet
