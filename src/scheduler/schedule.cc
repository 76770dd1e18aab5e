#include "scheduler/schedule.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "api/cpp/internals.h"
#include "base/machine.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "runtime/backends.h"

namespace circlet {
namespace {

// Timings vary by a few percent, and the simpler plan should not lose to noise.
constexpr double kMixedMustSave = 0.05;

// Steps run one after another, so the earliest finish is the least time for transfers and work.
class Scheduler {
 public:
  explicit Scheduler(const Subgraph& subgraph)
      : subgraph_(subgraph), copies_(subgraph.tensors.size()) {
    for (const TensorId id : subgraph.inputs) copies_[id] = {nullptr};
  }

  // Null if no back end ran the node: it is folded, or control flow.
  const std::string* Place(const Node& node, const std::string& key, const ModelTimings& timings) {
    const std::string* chosen = nullptr;
    double earliest = INFINITY;
    for (const auto& [id, backend] : timings.backends) {
      const auto work = backend.node_us.find(key);
      if (work == backend.node_us.end()) continue;
      double finish = work->second;
      for (const TensorId input : node.inputs)
        finish += input == kAbsent ? 0 : Fetch(input, MemoryOf(backend));
      if (finish < earliest) chosen = &id;
      earliest = std::min(earliest, finish);
    }
    if (chosen == nullptr && !node.op.traits().control_flow) return nullptr;
    const Memory memory = chosen ? MemoryOf(timings.backends.at(*chosen)) : nullptr;
    for (const std::vector<TensorId>* ids : {&node.inputs, &node.outputs}) {
      for (const TensorId id : *ids) {
        if (id != kAbsent && (ids == &node.outputs || !copies_[id].empty()))
          copies_[id].insert(memory);
      }
    }
    return chosen;
  }

 private:
  using Memory = const BackendTimings*;  // Null for the host's.

  static Memory MemoryOf(const BackendTimings& backend) {
    return backend.transfer_us > 0 ? &backend : nullptr;
  }

  double Fetch(TensorId tensor, Memory target) const {
    const std::set<Memory>& copies = copies_[tensor];
    if (copies.empty() || copies.contains(target)) return 0;
    const double mib = static_cast<double>(subgraph_.tensors[tensor].type.bytes()) / (1 << 20);
    const auto cross = [&](Memory device) {
      return device ? device->transfer_us + mib * device->transfer_us_per_mib : 0;
    };
    return (copies.contains(nullptr) ? 0 : cross(*copies.begin())) + cross(target);
  }

  const Subgraph& subgraph_;
  std::vector<std::set<Memory>> copies_;  // Empty for a constant, which is everywhere.
};

bool IsAllowed(const CompileOptions& options, const std::string& id) {
  return options.backends.empty() ||
         std::count(options.backends.begin(), options.backends.end(), id) != 0;
}

void RequireCurrent(const ModelTimings& timings, const Graph& graph,
                    const CompileOptions& options) {
  RequireArgument(timings.fingerprint == FingerprintOf(graph),
                  "it is stale: it was measured on another model");
  const int threads = options.threads == 0 ? UsableFastCores() : options.threads;
  RequireArgument(timings.threads == threads,
                  "it is stale: it was measured with {} threads, not {}", timings.threads, threads);
  for (const auto& [id, backend] : timings.backends) {
    if (!IsAllowed(options, id)) continue;
    const BackendStatus status = Backends().Open(id);
    RequireArgument(status.state == BackendStatus::State::kReady,
                    "it is stale: back end '{}' is unavailable: {}", id, status.reason);
    const std::string device = status.backend->CreateContext(options)->device();
    RequireArgument(device == backend.device, "it is stale: '{}' was measured on {}, not {}", id,
                    backend.device, device);
  }
}

}  // namespace

std::map<std::string, std::string> PlaceByEarliestFinish(const Graph& graph,
                                                         const ModelTimings& timings) {
  std::map<std::string, std::string> placement;
  for (int index = 0; index < std::ssize(graph.subgraphs); ++index) {
    Scheduler scheduler(graph.subgraphs[index]);
    for (const Node& node : graph.subgraphs[index].nodes) {
      const std::string key = NodeKey(index, node);
      if (const std::string* id = scheduler.Place(node, key, timings)) placement[key] = *id;
    }
  }
  return placement;
}

// Finish times are estimates that know nothing of fusion, so the mix is used only if a run of it
// was faster than any one back end.
CompileOptions Scheduled(const Graph& graph, CompileOptions options, ModelTimings timings) {
  if (std::erase_if(timings.backends,
                    [&](const auto& entry) { return !IsAllowed(options, entry.first); }) != 0) {
    timings.mixed_us = 0;
  }
  RequireArgument(!timings.backends.empty(), "it has none of the back ends {}",
                  Join(options.backends));
  const auto& fastest = *std::min_element(
      timings.backends.begin(), timings.backends.end(),
      [](const auto& a, const auto& b) { return a.second.whole_us < b.second.whole_us; });
  options.backends = {fastest.first};
  if (timings.mixed_us == 0 || timings.mixed_us > fastest.second.whole_us * (1 - kMixedMustSave))
    return options;
  const auto placement = PlaceByEarliestFinish(graph, timings);
  for (int index = 0; index < std::ssize(graph.subgraphs); ++index) {
    for (const Node& node : graph.subgraphs[index].nodes) {
      const auto chosen = placement.find(NodeKey(index, node));
      if (chosen != placement.end() && !options.placement.contains(std::string(node.op_name())))
        options.placement.insert(*chosen);
    }
  }
  return options;
}

CompileOptions Scheduled(const Model& model, const CompileOptions& options,
                         const std::string& path) {
  const MappedFile file(path);
  try {
    ModelTimings timings = ReadTimings(AsText(file.bytes()));
    RequireCurrent(timings, Internals::GraphOf(model), options);
    return Scheduled(Internals::GraphOf(model), options, std::move(timings));
  } catch (...) {
    RethrowAt(path);
  }
}

}  // namespace circlet
