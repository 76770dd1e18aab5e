#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "graph/graph.h"

namespace circlet {

// A verified graph from a TFLite file, a Circle file or an nnpackage. Errors name the path.
Graph LoadGraph(const std::string& path);

// The same from memory, which must outlive the graph.
Graph ReadGraph(std::span<const std::byte> bytes);

}  // namespace circlet
