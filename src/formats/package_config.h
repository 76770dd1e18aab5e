#pragma once

#include <map>
#include <string>
#include <string_view>

#include "graph/graph.h"

namespace circlet {

// The entry of Graph::metadata that holds an nnpackage's configuration file.
inline constexpr std::string_view kPackageConfigName = "nnpackage/config";

// Its KEY=value settings. Empty for a graph that has no such file.
std::map<std::string, std::string> PackageConfig(const Graph& graph);

}  // namespace circlet
