#pragma once

#include <string>

#include "fuzz/exercise.h"
#include "graph/graph.h"

namespace circlet::test {

// How the same trial of `graph` came out differently on `cpu` and on `ref`, or empty. Unless a node
// gives floats, whose rounding may change all that follows, both must succeed or fail alike, and
// with the same bytes. Running out of time or memory proves nothing.
std::string Disagreement(const Graph& graph, const Outcome& cpu, const Outcome& ref);

}  // namespace circlet::test
