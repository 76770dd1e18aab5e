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

// Every node for which none of `backends` has a kernel.
std::vector<UnsupportedNode> FindUnsupported(const Graph& graph,
                                             std::span<Backend* const> backends);

}  // namespace circlet
