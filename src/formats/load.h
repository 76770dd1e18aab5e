#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "base/mapped_file.h"
#include "circlet/model.h"
#include "graph/graph.h"

namespace circlet {

struct LoadedModel {
  Graph graph;  // Verified.
  // Those of an nnpackage that it was read from, which the graph keeps.
  std::vector<NamedBytes> package_files = {};
};

// From a TFLite file, a Circle file or an nnpackage. Errors name the path.
LoadedModel LoadModel(const std::string& path, FileAccess access);
inline Graph LoadGraph(const std::string& path) { return LoadModel(path, FileAccess::kCopy).graph; }

// The same from memory, which must outlive the graph.
LoadedModel ReadModel(std::span<const std::byte> bytes);
inline Graph ReadGraph(std::span<const std::byte> bytes) { return ReadModel(bytes).graph; }

}  // namespace circlet
