// Which back ends there are, and what they can run.

#include "api/cpp/internals.h"
#include "circlet/inspect.h"
#include "compiler/built_parts.h"
#include "compiler/compilation.h"
#include "compiler/passes/passes.h"
#include "compiler/unsupported.h"
#include "ops/unknown.h"
#include "runtime/backends.h"

namespace circlet {

std::vector<std::string> BackendIds() { return Backends().Ids(); }

BackendReport ReportBackend(const std::string& id) {
  constexpr const char* kStates[] = {"ready", "unavailable", "broken"};
  const BackendStatus status = Backends().Open(id);
  return {id, kStates[static_cast<int>(status.state)], status.device, status.reason, status.path};
}

std::map<std::string, std::string> DevicesOf(const CompiledModel& model) {
  std::map<std::string, std::string> devices;
  for (const CompiledBackend& backend : Internals::CompilationOf(model).backends()) {
    devices[backend.id] = backend.context->device();
  }
  return devices;
}

std::vector<UnsupportedReport> ReportUnsupported(const Model& model,
                                                 const CompileOptions& options) {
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
  std::vector<UnsupportedReport> reports;
  for (const UnsupportedNode& found : FindUnsupported(Internals::GraphOf(model), backends)) {
    const std::string op(found.node->op_name());
    if (found.node->custom && options.custom_ops.contains(op)) continue;
    reports.push_back({found.subgraph, found.node->index, op, found.message});
  }
  return reports;
}

std::set<std::string> KernelsNeeded(const Model& model) {
  std::set<std::string> names;
  Graph graph = Internals::GraphOf(model);
  if (ExpandOperators(graph)) names.emplace(kRecipes);
  for (Subgraph& subgraph : graph.subgraphs) {
    ComputeInFloat32(subgraph, *Backends().Open("ref").backend);
    for (const Node& node : subgraph.nodes) {
      const std::string_view unknown = node.custom ? ApplicationOp::kName : node.op_name();
      names.emplace(node.op.Is<UnknownOp>() ? unknown : node.op.name());
    }
  }
  return names;
}

}  // namespace circlet
