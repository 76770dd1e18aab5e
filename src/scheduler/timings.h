#pragma once

// What `circlet tune` measures, and its file. docs/scheduling.md describes the format.

#include <map>
#include <string>
#include <string_view>

#include "graph/graph.h"

namespace circlet {

struct BackendTimings {
  std::string device;
  double whole_us = 0;  // A run with this back end preferred.
  // Moving a tensor between the host and the device. Both are 0 if it uses the host's memory.
  double transfer_us = 0;
  double transfer_us_per_mib = 0;
  std::map<std::string, double> node_us;  // Of the nodes that it ran, by NodeKey.
};

struct ModelTimings {
  std::string fingerprint;
  int threads = 1;
  std::map<std::string, BackendTimings> backends;  // Not empty.
  // A run with each node placed by earliest finish time. 0 if that uses one back end.
  double mixed_us = 0;
};

// As CompileOptions::placement names a node.
std::string NodeKey(int subgraph, const Node& node);

// Changes with the operators, their attributes and the tensors' types, but not with the weights.
std::string FingerprintOf(const Graph& graph);

std::string WriteTimings(const ModelTimings& timings);
ModelTimings ReadTimings(std::string_view text);  // Throws if it is damaged or of another version.

}  // namespace circlet
