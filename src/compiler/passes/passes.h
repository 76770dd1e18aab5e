#pragma once

// Rewrites that hold for every shape and back end. They only append tensors, so the file's indices
// stay valid. `results` are the tensors that must still get their values.

#include <span>
#include <vector>

#include "base/function.h"
#include "circlet/custom_op.h"
#include "graph/graph.h"

namespace circlet {

class Backend;
class Evaluator;

// The subgraphs that a session can run, each before those that run it.
std::vector<int> RunnableSubgraphs(const Graph& graph);

// Likewise, of those that a run of `entry` can reach.
std::vector<int> ReachedSubgraphs(const Graph& graph, int entry);

// Makes each CUSTOM node that has a registered kernel an ApplicationOp.
void BindCustomOps(Subgraph& subgraph, const CustomOps& custom_ops);

// Replaces each operator that we lack, but have a recipe for, with others: see expansion.h.
// Says whether there was one.
bool ExpandOperators(Graph& graph);

// Inputs are not constants, even if they have data; empty tensors that nothing writes are.
void SettleConstants(Subgraph& subgraph);

// Replaces calls and composites with their bodies, so that back ends can fuse across them.
void InlineCalls(Graph& graph);

// Where a constant of 16 bits or fewer is widened to be the weights of a product or a lookup, gives
// it to that node as it is stored. Only nodes for which `decodes` holds are changed.
void KeepWeightsCompressed(Subgraph& subgraph, FunctionRef<bool(const Node&)> decodes);

// Has a node compute in float32, between conversions, where `reference` has no kernel for its
// 16-bit floats, or where an integer kernel would not give the operator's formula
// (integer_limits.h).
void ComputeInFloat32(Subgraph& subgraph, const Backend& reference);

void FoldConstants(Graph& graph, int subgraph, std::span<const TensorId> results,
                   Evaluator& evaluator);

// Makes one TRANSPOSE, or none, of two in a row, even with reshapes between them.
void MergeTransposes(Graph& graph, int subgraph);

// Moves transposes through element-wise work, pads, slices, concatenations and reductions, to where
// they will merge. If it returns true, it has left constants to fold and dead nodes.
bool SinkTransposes(Graph& graph, int subgraph, std::span<const TensorId> results);

// Makes the constants that a WHILE only carries along constants of its body and its condition.
void SinkConstantsIntoLoops(Graph& graph);

// Replaces the slices and the concatenation that set one row of a sequence with an update in place.
void UpdateSequencesInPlace(Graph& graph, int subgraph);

// Does before a WHILE what its body would do on every turn, and the products of the rows of a
// sequence that it goes through.
void HoistFromLoops(Graph& graph);

void RemoveDeadNodes(Subgraph& subgraph, std::span<const TensorId> results);

}  // namespace circlet
