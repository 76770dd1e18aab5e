#pragma once

// What `inspect` finds out about a graph without compiling it.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "circlet/options.h"
#include "compiler/unsupported.h"
#include "graph/graph.h"

namespace circlet::cli {

// Over all subgraphs.
std::map<std::string, int> CountOperators(const Graph& graph);

// Bytes of constants, counting once those that tensors share.
size_t WeightBytes(const Graph& graph);

// The nodes that no back end of `options`, no built-in one and no custom kernel can run.
std::vector<UnsupportedNode> Unsupported(const Graph& graph, const CompileOptions& options);

// The names that a kernel list needs for this graph, those that constant folding runs included.
void AddKernelNames(const Graph& graph, std::set<std::string>& names);

}  // namespace circlet::cli
