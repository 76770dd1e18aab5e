#pragma once

#include <string>
#include <vector>

#include "backend_api/backend.h"

namespace circlet {

struct UnsupportedNode {
  int subgraph;
  const Node* node;
  std::string
      message;  // "Unsupported operator: <OP> in <node name>", and what more there is to say.
};

// Why the kernel table has no row for this node, or yes.
Support InTable(const Backend& backend, const Subgraph& subgraph, const Node& node);

bool HasKernel(const Backend& backend, const Node& node, DataType type);

// Every node for which none of `backends` has a kernel, and no recipe gives nodes that do.
std::vector<UnsupportedNode> FindUnsupported(const Graph& graph,
                                             std::span<Backend* const> backends);

// The messages for the first few operators that are in `subgraphs`. Empty if there is none.
std::string Summarize(std::span<const UnsupportedNode> nodes, std::vector<int> subgraphs);

}  // namespace circlet
