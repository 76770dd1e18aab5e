#pragma once

#include <functional>
#include <span>
#include <vector>

#include "model.h"
#include "operation_rule.h"
#include "ops/fused_activation.h"
#include "translate/builder.h"

namespace circlet::nnapi {

// What a translation is told about a model's inputs.
struct Arguments {
  // One for each input, null if it is omitted. Empty for a called model, which omits none.
  std::vector<const OperandType*> types;
  // The values of an input that an operation takes as a parameter. Throws if they are not known.
  std::function<std::span<const std::byte>(size_t input)> value;
};

// The graph for `model`. Its inputs are those that are not omitted, and within it float16 is
// float32. It points into the model's constants.
Graph Translate(const ModelDefinition& model, const Arguments& arguments);

// Turns one model into a subgraph. A rule sees it at one operation, whose inputs it reads by index.
class Translator : public Builder {
 public:
  Translator(Graph& graph, const ModelDefinition& model, const Arguments& arguments);

  void Run(bool is_main);

  int input_count() const { return static_cast<int>(operation_->inputs.size()); }
  int output_count() const { return static_cast<int>(operation_->outputs.size()); }
  const OperandType& Declared(int input) const { return Operand(input).type; }
  const OperandType& DeclaredOutput(int output = 0) const;

  bool Has(int input) const;                      // False if omitted, or left off the end.
  TensorId In(int input);                         // Then kAbsent.
  std::vector<TensorId> Ins(int begin, int end);  // Those in [begin, end).
  TensorType Out(int output = 0) const;
  std::vector<TensorType> Outs() const;

  // Parameters, which must be constants or inputs of the model.
  int32_t Int(int input) const;
  int32_t Int(int input, int32_t otherwise) const { return Has(input) ? Int(input) : otherwise; }
  bool Bool(int input) const;  // False if it is not there.
  float Float(int input) const;
  std::vector<int64_t> IntList(int input) const;  // Empty if it is not there.
  Activation Fused(int input) const;

  // Translates the model of input `callee`, whose arguments are the inputs from `first` on. The
  // first `changing` of those are not known in advance. Returns its index in the graph.
  int Call(int callee, int first, int changing);
  Subgraph& Called(int subgraph) { return graph().subgraphs[subgraph]; }
  const ModelDefinition& Callee(int input) const { return *Operand(input).model; }

  // NNAPI has no tensors of rank 0: where output 0 may have one value, this gives `y` shape [1].
  TensorId AtLeastVector(TensorId y);

 private:
  const ModelOperand& Operand(int input) const {
    return model_.operands[operation_->inputs[input]];
  }
  std::span<const std::byte> Value(int input) const;
  void AddInputs(bool is_main);

  const ModelDefinition& model_;
  const Arguments& arguments_;
  const Operation* operation_ = nullptr;
  std::vector<TensorId> tensors_;  // For each operand. A constant gets one when it is first read.
};

// For a rule: the inputs are the operator's own, in the same order.
template <typename T>
Results Direct(Translator& at) {
  return at.ApplyMany(T{}, at.Ins(0, at.input_count()), at.Outs());
}

}  // namespace circlet::nnapi
