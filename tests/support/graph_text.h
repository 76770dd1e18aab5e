#pragma once

#include <string>

#include "graph/graph.h"

namespace circlet::test {

// Everything that a graph says, a line for each part, with hashes in place of data.
std::string TextOf(const Graph& graph);

}  // namespace circlet::test
