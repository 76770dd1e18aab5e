#include "support/graph_builder.h"

#include "api/cpp/internals.h"
#include "graph/bound_node.h"
#include "ops/unknown.h"
#include "support/seeds.h"

namespace circlet::test {

int GraphBuilder::BeginSubgraph() {
  graph_.subgraphs.emplace_back();
  return current_ = static_cast<int>(graph_.subgraphs.size()) - 1;
}

TensorId GraphBuilder::NewTensor(const TensorType& type) {
  return subgraph().AddTensor({Format("t{}", subgraph().tensors.size()), type});
}

TensorId GraphBuilder::Input(const TensorType& type) {
  return subgraph().inputs.emplace_back(NewTensor(type));
}

TensorId GraphBuilder::Constant(const Value& value) {
  const TensorId id = NewTensor(value.type);
  subgraph().tensors[id].data = graph_.Keep(AlignedBytes::CopyOf(value.bytes));
  return id;
}

TensorId GraphBuilder::Variable(const TensorType& type) {
  const TensorId id = NewTensor(type);
  subgraph().tensors[id].is_variable = true;
  return id;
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
  std::vector<TensorId> ids;
  ids.reserve(outputs.size());
  for (const TensorType& type : outputs) ids.push_back(NewTensor(type));
  subgraph().AddNode(op, inputs, ids);
  if (op.subgraphs().empty()) InferLastNode();
  return ids;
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

void GraphBuilder::InferLastNode() {
  // The operands are renumbered, so that a node costs the same however large the graph is.
  Node node = subgraph().nodes.back();
  std::vector<Operand> operands;
  for (std::vector<TensorId>* ids : {&node.inputs, &node.outputs}) {
    for (TensorId& id : *ids) {
      if (id == kAbsent) continue;
      const Tensor& tensor = subgraph().tensors[id];
      operands.push_back({tensor.type, id, tensor.data, tensor.is_variable});
      id = static_cast<TensorId>(operands.size()) - 1;
    }
  }
  try {
    const Shapes shapes = node.op.Infer(BoundNode(graph_, current_, node, operands.data()));
    for (size_t i = 0; i < shapes.list().size(); ++i) {
      subgraph().tensors[subgraph().nodes.back().outputs.at(i)].type.shape = shapes.list()[i];
    }
  } catch (const Error&) {
    return;  // Tests build faulty nodes on purpose, and compiling reports them.
  }
}

Model GraphBuilder::Build() const {
  Model model = Internals::ModelOf(graph_);
  SaveSeed(graph_);
  return model;
}

}  // namespace circlet::test
