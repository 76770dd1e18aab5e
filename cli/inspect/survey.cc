#include "inspect/survey.h"

#include "base/error.h"
#include "ops/unknown.h"
#include "runtime/backends.h"

namespace circlet::cli {

std::map<std::string, int> CountOperators(const Graph& graph) {
  std::map<std::string, int> counts;
  for (const Subgraph& subgraph : graph.subgraphs) {
    for (const Node& node : subgraph.nodes) ++counts[std::string(node.op_name())];
  }
  return counts;
}

size_t WeightBytes(const Graph& graph) {
  std::set<const std::byte*> seen;
  size_t bytes = 0;
  for (const Subgraph& subgraph : graph.subgraphs) {
    for (const Tensor& tensor : subgraph.tensors) {
      if (seen.insert(tensor.data.data()).second) bytes += tensor.data.size();
    }
  }
  return bytes;
}

std::vector<UnsupportedNode> Unsupported(const Graph& graph, const CompileOptions& options) {
  std::vector<Backend*> backends;
  for (const std::string& id : options.backends) {
    const BackendStatus status = Backends().Open(id);
    if (status.state == BackendStatus::State::kBroken) {
      Fail(ErrorCode::kBackendUnavailable, "back end '{}': {}", id, status.reason);
    }
    if (status.state == BackendStatus::State::kReady) backends.push_back(status.backend);
  }
  // It runs whatever `cpu` does.
  backends.push_back(Backends().Open("ref").backend);
  std::vector<UnsupportedNode> nodes = FindUnsupported(graph, backends);
  std::erase_if(nodes, [&](const UnsupportedNode& found) {
    return found.node->custom && options.custom_ops.contains(std::string(found.node->op_name()));
  });
  return nodes;
}

void AddKernelNames(const Graph& graph, std::set<std::string>& names) {
  for (const Subgraph& subgraph : graph.subgraphs) {
    for (const Node& node : subgraph.nodes) {
      const std::string_view unknown = node.custom ? ApplicationOp::kName : node.op_name();
      names.emplace(node.op.Is<UnknownOp>() ? unknown : node.op.name());
    }
  }
}

}  // namespace circlet::cli
