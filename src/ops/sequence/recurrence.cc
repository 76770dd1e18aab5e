#include "ops/sequence/recurrence.h"

namespace circlet {
namespace {

void CheckPass(const Pass& pass) {
  const Operand& input = *pass.input;
  Require(pass.units > 0, "the cell has no units");
  Require(pass.output->dtype == input.dtype, "the output is {}; expected {}", pass.output->dtype,
          input.dtype);
  for (const RecurrentState& state : pass.states) {
    Require(state.tensor->elements() == pass.batches() * state.size,
            "state {} does not hold {} values for each of the {} sequences of input {}",
            *state.tensor, state.size, pass.batches(), input);
    Require(state.final_value == nullptr || state.final_value->dtype == state.tensor->dtype,
            "the output for state {} has another type", *state.tensor);
  }
}

// Any float32 operand will do for the vector and for the product.
WeightedOperands TimesFloats(const Operand& weights) {
  static const Operand kFloats;
  return {
      .input = kFloats, .weights = weights, .bias = nullptr, .output = kFloats, .channel_axis = 0};
}

}  // namespace

void AssignOutputs(const BoundNode& node, const std::vector<Pass*>& passes, bool merged) {
  int next = 0;
  int64_t offset = 0;
  size_t states = 0;
  for (Pass* pass : passes) {
    pass->output = &node.Output(merged ? 0 : next++);
    pass->output_offset = merged ? offset : 0;
    offset += pass->units;
    states += pass->states.size();
  }
  if (merged) next = 1;
  if (node.output_count() == next) return;
  Require(node.output_count() == next + static_cast<int>(states), "has {} outputs; expected {}",
          node.output_count(), next);
  for (Pass* pass : passes) {
    for (RecurrentState& state : pass->states) state.final_value = &node.Output(next++);
  }
}

Shapes InferPasses(const BoundNode& node, const std::vector<const Pass*>& passes) {
  std::vector<Shape> shapes;
  shapes.reserve(node.output_count());
  for (const Pass* pass : passes) {
    CheckPass(*pass);
    const Shape& input = pass->input->shape;
    if (pass->output_offset != 0) shapes.pop_back();
    shapes.push_back(pass->last_step_only
                         ? pass->states[0].tensor->shape
                         : input.With(input.rank() - 1, pass->output_offset + pass->units));
  }
  for (const Pass* pass : passes) {
    for (const RecurrentState& state : pass->states) {
      if (state.final_value != nullptr) shapes.push_back(state.tensor->shape);
    }
  }
  return shapes;
}

void ConnectBothWays(const Operand& input, const Operand* aux, bool aux_weights, bool time_major,
                     Pass& forward, Pass& backward) {
  Require(aux != nullptr || !aux_weights, "the auxiliary input is missing");
  if (aux != nullptr) {
    Require(aux->dtype == input.dtype && aux->rank() == 3 && aux->shape[0] == input.shape[0] &&
                aux->shape[1] == input.shape[1],
            "auxiliary input {} does not match input {}", *aux, input);
  }
  forward.input = &input;
  backward.input = aux != nullptr && !aux_weights ? aux : &input;
  forward.aux = backward.aux = aux_weights ? aux : nullptr;
  forward.time_major = backward.time_major = time_major;
  backward.backward = true;
}

void RequireOperand(const Operand* operand, bool wanted, const Shape& shape, TypeSet types,
                    std::string_view role) {
  Require(wanted == (operand != nullptr), "{}: {}", role,
          wanted ? "missing" : "given, but the other operands leave no use for it");
  if (operand == nullptr) return;
  Require(operand->shape == shape, "{} {}: expected shape {}", role, *operand, shape);
  RequireSupported(types.Contains(operand->dtype), "{} {}: expected {}", role, *operand, types);
}

Arithmetic FloatArithmetic(const Operand& weights) { return TimesFloats(weights).arithmetic(); }

void RequireFloatMatrix(const Operand* weights, bool wanted, const Shape& shape,
                        std::string_view role) {
  RequireOperand(weights, wanted, shape, weights != nullptr ? weights->dtype : TypeSet(), role);
  if (weights != nullptr) CheckWeighted(TimesFloats(*weights));
}

void RequireFloatFactors(const Operand* weights, bool wanted, const Shape& shape,
                         std::string_view role) {
  RequireOperand(weights, wanted, shape, {DataType::kFloat32, k8BitTypes}, role);
  if (weights != nullptr && weights->dtype != DataType::kFloat32) {
    RequireSymmetric(weights, wanted, shape, weights->dtype, role);
  }
}

void RequireSymmetric(const Operand* weights, bool wanted, const Shape& shape, DataType type,
                      std::string_view role) {
  RequireOperand(weights, wanted, shape, type, role);
  if (weights == nullptr) return;
  RequirePerTensor(*weights, role);
  RequireSupported(weights->zero_point() == 0, "{} {}: expected no zero point", role, *weights);
}

}  // namespace circlet
