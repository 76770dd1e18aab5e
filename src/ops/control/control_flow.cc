#include "ops/control/control_flow.h"

namespace circlet {
namespace {

void CheckTypes(const Subgraph& caller, std::span<const TensorId> ours, const Subgraph& callee,
                std::span<const TensorId> theirs, std::string_view role, int subgraph) {
  Require(ours.size() == theirs.size(), "subgraph {} has {} {}s; expected {}", subgraph,
          theirs.size(), role, ours.size());
  for (size_t i = 0; i < ours.size(); ++i) {
    Require(ours[i] != kAbsent, "{} {} for subgraph {} is missing", role, i, subgraph);
    const DataType expected = caller.tensors[ours[i]].type.dtype;
    const DataType actual = callee.tensors[theirs[i]].type.dtype;
    Require(actual == expected, "{} {} of subgraph {} is {}; expected {}", role, i, subgraph,
            actual, expected);
  }
}

const Subgraph& Caller(const BoundNode& node) { return node.graph().subgraphs[node.subgraph()]; }

Shapes InferBranches(const BoundNode& node, DataType selector, const std::vector<int>& branches) {
  Require(node.Input(0, selector).elements() == 1, "input 0 is {}; expected one value",
          node.Input(0));
  for (const int branch : branches) CheckCall(node.graph(), Caller(node), node.node(), 1, branch);
  return Shapes::AtRunTime();
}

}  // namespace

void CheckCall(const Graph& graph, const Subgraph& caller, const Node& node, int first_input,
               int subgraph) {
  const Subgraph& callee = graph.subgraphs[subgraph];
  CheckTypes(caller, std::span(node.inputs).subspan(first_input), callee, callee.inputs, "input",
             subgraph);
  CheckTypes(caller, node.outputs, callee, callee.outputs, "output", subgraph);
}

void If::Fields(FieldList& field) {
  field("then_subgraph_index", then_subgraph);
  field("else_subgraph_index", else_subgraph);
}

Shapes If::Infer(const BoundNode& node) const {
  return InferBranches(node, DataType::kBool, Subgraphs());
}

void Case::Fields(FieldList& field) { field("branch_subgraph_indices", branches); }

Shapes Case::Infer(const BoundNode& node) const {
  Require(!branches.empty(), "has no branch");
  return InferBranches(node, DataType::kInt32, Subgraphs());
}

void While::Fields(FieldList& field) {
  field("cond_subgraph_index", condition_subgraph);
  field("body_subgraph_index", body_subgraph);
}

Shapes While::Infer(const BoundNode& node) const {
  const std::vector<TensorId>& carried = node.node().inputs;
  const Subgraph& body = node.graph().subgraphs[body_subgraph];
  const Subgraph& condition = node.graph().subgraphs[condition_subgraph];
  CheckCall(node.graph(), Caller(node), node.node(), 0, body_subgraph);
  CheckTypes(Caller(node), carried, body, body.outputs, "output", body_subgraph);
  CheckTypes(Caller(node), carried, condition, condition.inputs, "input", condition_subgraph);
  Require(condition.outputs.size() == 1 &&
              condition.tensors[condition.outputs[0]].type.dtype == DataType::kBool,
          "the condition, subgraph {}, does not give one bool", condition_subgraph);
  return Shapes::AtRunTime();
}

void CallOnce::Fields(FieldList& field) { field("init_subgraph_index", subgraph); }

Shapes CallOnce::Infer(const BoundNode& node) const {
  node.RequireCounts(0, 0, 0);
  CheckCall(node.graph(), Caller(node), node.node(), 0, subgraph);
  return Shapes::AtRunTime();
}

void Call::Fields(FieldList& field) { field("subgraph", subgraph); }

Shapes Call::Infer(const BoundNode& node) const {
  CheckCall(node.graph(), Caller(node), node.node(), 0, subgraph);
  return Shapes::AtRunTime();
}

void Composite::Fields(FieldList& field) {
  field("decomposition_subgraph_index", subgraph);
  // The decomposition is the whole meaning; these only describe it.
  for (const auto* name :
       {"name", "composite_attributes", "composite_attributes_format", "version"}) {
    field.Ignore(name);
  }
}

}  // namespace circlet
