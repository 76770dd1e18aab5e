#include "support/graph_builder.h"

#include "api/cpp/internals.h"
#include "base/error.h"
#include "graph/builder.h"
#include "ops/unknown.h"
#include "support/seeds.h"

namespace circlet::test {

int GraphBuilder::BeginSubgraph() { return current_ = SubgraphBuilder(graph_).index(); }

TensorId GraphBuilder::Input(const TensorType& type) {
  return SubgraphBuilder(graph_, current_).Input(Format("t{}", subgraph().tensors.size()), type);
}

TensorId GraphBuilder::Constant(const Value& value) {
  return SubgraphBuilder(graph_, current_).Constant(value.type, value.bytes);
}

TensorId GraphBuilder::Variable(const TensorType& type) {
  return subgraph().AddTensor(
      {.name = Format("t{}", subgraph().tensors.size()), .type = type, .is_variable = true});
}

void GraphBuilder::Output(TensorId tensor) { subgraph().outputs.push_back(tensor); }

TensorId GraphBuilder::Add(const Op& op, const std::vector<TensorId>& inputs,
                           const TensorType& output) {
  return AddMany(op, inputs, {output})[0];
}

TensorId GraphBuilder::Add(const Op& op, const std::vector<TensorId>& inputs) {
  return Add(op, inputs, TypeOf(inputs[0]));
}

std::vector<TensorId> GraphBuilder::AddMany(const Op& op, const std::vector<TensorId>& inputs,
                                            const std::vector<TensorType>& outputs) {
  try {
    return SubgraphBuilder(graph_, current_).AddMany(op, inputs, outputs);
  } catch (const Error&) {
    return subgraph().nodes.back().outputs;  // Compiling reports the fault.
  }
}

TensorId GraphBuilder::AddCustom(const std::string& code, const std::vector<TensorId>& inputs,
                                 const TensorType& output, const std::string& options) {
  const TensorId id = Add(UnknownOp{}, inputs, output);
  Node& node = subgraph().nodes.back();
  node.code = code;
  node.custom = true;
  node.custom_options = graph_.Keep(AlignedBytes::CopyOf(std::as_bytes(std::span(options))));
  return id;
}

Model GraphBuilder::Build() const {
  Model model = Internals::ModelOf(graph_);
  SaveSeed(graph_);
  return model;
}

}  // namespace circlet::test
