#include "graph/builder.h"

#include <algorithm>
#include <utility>

namespace circlet {
namespace {

std::vector<Operand> RenumberOperands(const Subgraph& subgraph, Node& node) {
  std::vector<Operand> operands;
  for (std::vector<TensorId>* ids : {&node.inputs, &node.outputs, &node.intermediates}) {
    for (TensorId& id : *ids) {
      if (id == kAbsent) continue;
      const Tensor& declared = subgraph.tensors[id];
      operands.push_back({declared.type, id, declared.data, declared.is_variable});
      if (declared.is_variable) operands.back().data = {};
      id = static_cast<TensorId>(operands.size()) - 1;
    }
  }
  return operands;
}

}  // namespace

Binding::Binding(const Graph& graph, int subgraph, const Node& node)
    : node_(node),
      operands_(RenumberOperands(graph.subgraphs[subgraph], node_)),
      bound_(graph, subgraph, node_, operands_.data()) {}

SubgraphBuilder::SubgraphBuilder(Graph& graph)
    : SubgraphBuilder(graph, static_cast<int>(graph.subgraphs.size())) {
  graph.subgraphs.emplace_back();
}

TensorId SubgraphBuilder::NewTensor(TensorType type) {
  return subgraph().AddTensor({Format("t{}", subgraph().tensors.size()), std::move(type)});
}

TensorId SubgraphBuilder::Input(std::string name, TensorType type,
                                std::vector<int64_t> shape_signature) {
  return subgraph().inputs.emplace_back(
      subgraph().AddTensor({std::move(name), std::move(type), std::move(shape_signature)}));
}

void SubgraphBuilder::Output(TensorId id, std::string name) {
  if (!name.empty()) tensor(id).name = std::move(name);
  subgraph().outputs.push_back(id);
}

void SubgraphBuilder::AddSignature(std::string key) {
  SignatureDef signature{std::move(key), index_, {}, {}};
  for (const TensorId id : subgraph().inputs) signature.inputs.push_back({tensor(id).name, id});
  for (const TensorId id : subgraph().outputs) signature.outputs.push_back({tensor(id).name, id});
  graph_->signatures.push_back(std::move(signature));
}

TensorId SubgraphBuilder::Constant(TensorType type, std::span<const std::byte> bytes) {
  const TensorId id = NewTensor(std::move(type));
  tensor(id).data = graph_->Keep(AlignedBytes::CopyOf(bytes));
  return id;
}

TensorId SubgraphBuilder::ConstantView(std::string name, TensorType type,
                                       std::span<const std::byte> bytes) {
  return subgraph().AddTensor({std::move(name), std::move(type), {}, bytes});
}

TensorId SubgraphBuilder::Ints(const std::vector<int64_t>& values) {
  return Ints(values, {std::ssize(values)});
}

TensorId SubgraphBuilder::Ints(const std::vector<int64_t>& values, const Shape& shape) {
  const std::vector<int32_t> narrow(values.begin(), values.end());
  Require(std::equal(narrow.begin(), narrow.end(), values.begin()), "{} overflows", values);
  return Constant({DataType::kInt32, shape, nullptr}, std::as_bytes(std::span(narrow)));
}

TensorId SubgraphBuilder::Floats(const std::vector<float>& values, const Shape& shape) {
  return Constant({DataType::kFloat32, shape, nullptr}, std::as_bytes(std::span(values)));
}

TensorId SubgraphBuilder::Add(const Op& op, std::vector<TensorId> inputs) {
  const TensorType output = TypeOf(inputs.at(std::max(op.traits().typed_input, 0)));
  return Add(op, std::move(inputs), output);
}

TensorId SubgraphBuilder::Add(const Op& op, std::vector<TensorId> inputs,
                              const TensorType& output) {
  return AddMany(op, std::move(inputs), {output})[0];
}

std::vector<TensorId> SubgraphBuilder::AddMany(const Op& op, std::vector<TensorId> inputs,
                                               const std::vector<TensorType>& outputs) {
  const Node& node = AddUnchecked(op, std::move(inputs), outputs);
  const bool sized = std::none_of(node.inputs.begin(), node.inputs.end(),
                                  [&](TensorId id) { return unsized_.contains(id); });
  try {
    if (!sized || !InferShapes(node)) unsized_.insert(node.outputs.begin(), node.outputs.end());
  } catch (const Error&) {
    RethrowAt(ToString(node));
  }
  return node.outputs;
}

Node& SubgraphBuilder::AddUnchecked(const Op& op, std::vector<TensorId> inputs,
                                    const std::vector<TensorType>& outputs) {
  std::vector<TensorId> ids;
  ids.reserve(outputs.size());
  for (const TensorType& type : outputs) ids.push_back(NewTensor(type));
  return subgraph().AddNode(op, std::move(inputs), std::move(ids));
}

bool SubgraphBuilder::InferShapes(const Node& node) {
  if (!node.op.subgraphs().empty()) return false;
  try {
    const Shapes shapes = node.op.Infer(Binding(*graph_, index_, node).bound());
    for (size_t i = 0; i < shapes.list().size(); ++i) {
      tensor(node.outputs.at(i)).type.shape = shapes.list()[i];
    }
    return !shapes.at_run_time();
  } catch (const ValueNeeded&) {
    return false;
  }
}

}  // namespace circlet
