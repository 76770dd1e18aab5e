#pragma once

// Rewrites that quantizing and training both begin or end with.

#include <vector>

#include "graph/graph.h"

namespace circlet {

// Makes weights plain float32 operands of their layers: widens 16-bit and sparse constants, and
// turns a BATCH_MATMUL by one constant matrix into a FULLY_CONNECTED. Tensors keep their indices.
void ExposeWeights(Graph& graph);

// Drops the nodes, tensors and subgraphs that no entry point needs. Tensors are renumbered.
void Prune(Graph& graph);

// For each tensor, the position of the node that writes it, or -1.
std::vector<int> Producers(const Subgraph& subgraph);

// For each tensor, how many inputs of nodes and outputs of the subgraph read it.
std::vector<int> ReaderCounts(const Subgraph& subgraph);

}  // namespace circlet
