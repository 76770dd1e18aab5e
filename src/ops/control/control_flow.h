#pragma once

#include <vector>

#include "graph/bound_node.h"

namespace circlet {

// Input 0 chooses the branch, and the other inputs are its arguments.
struct If {
  static constexpr std::string_view kName = "IF";
  static constexpr OpTraits kTraits = {.stateful = true, .control_flow = true};
  int32_t then_subgraph = 0;
  int32_t else_subgraph = 0;

  void Fields(FieldList& field);
  std::vector<int> Subgraphs() const { return {then_subgraph, else_subgraph}; }
  Shapes Infer(const BoundNode& node) const;
};

// Like If, with an int32 that picks from a list. An index out of range picks the last branch.
struct Case {
  static constexpr std::string_view kName = "STABLEHLO_CASE";
  static constexpr OpTraits kTraits = {.stateful = true, .control_flow = true};
  std::vector<int64_t> branches;

  void Fields(FieldList& field);
  std::vector<int> Subgraphs() const { return {branches.begin(), branches.end()}; }
  Shapes Infer(const BoundNode& node) const;
};

// Passes its inputs through the body for as long as the condition holds. Their shapes may change.
struct While {
  static constexpr std::string_view kName = "WHILE";
  static constexpr OpTraits kTraits = {.stateful = true, .control_flow = true};
  int32_t condition_subgraph = 0;
  int32_t body_subgraph = 0;

  void Fields(FieldList& field);
  std::vector<int> Subgraphs() const { return {condition_subgraph, body_subgraph}; }
  Shapes Infer(const BoundNode& node) const;
};

// Runs a subgraph once in a session, and again after a reset.
struct CallOnce {
  static constexpr std::string_view kName = "CALL_ONCE";
  static constexpr OpTraits kTraits = {.stateful = true, .control_flow = true};
  int32_t subgraph = 0;

  void Fields(FieldList& field);
  std::vector<int> Subgraphs() const { return {subgraph}; }
  Shapes Infer(const BoundNode& node) const;
};

// Runs a subgraph on its inputs. The compiler inlines it.
struct Call {
  static constexpr std::string_view kName = "CALL";
  static constexpr OpTraits kTraits = {.stateful = true, .control_flow = true};
  int32_t subgraph = 0;

  void Fields(FieldList& field);
  std::vector<int> Subgraphs() const { return {subgraph}; }
  Shapes Infer(const BoundNode& node) const;
};

// A named operator that carries its own definition as a subgraph.
struct Composite : Call {
  static constexpr std::string_view kName = "STABLEHLO_COMPOSITE";

  void Fields(FieldList& field);
};

// Throws unless the node's inputs from `first_input` on, and its outputs, match the subgraph's.
void CheckCall(const Graph& graph, const Subgraph& caller, const Node& node, int first_input,
               int subgraph);

}  // namespace circlet
