#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace circlet::nnpackage {

// A position among the inputs or outputs of a model's main subgraph.
struct Port {
  size_t model;
  size_t position;
};

std::string ToString(const Port& port);  // "1:0:2"

struct Connection {
  Port from;
  Port to;
};

struct Manifest {
  std::vector<std::string> models;  // Not empty.
  std::vector<std::string> configs;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Connection> connections;

  // Otherwise the package is its first model.
  bool connected() const {
    return models.size() > 1 && !(inputs.empty() && outputs.empty() && connections.empty());
  }
};

Manifest ParseManifest(std::string_view text);

}  // namespace circlet::nnpackage
