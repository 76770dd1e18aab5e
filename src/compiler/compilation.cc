#include "compiler/compilation.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <set>

#include "base/fork.h"
#include "base/machine.h"
#include "base/mapped_file.h"
#include "compiler/built_parts.h"
#include "compiler/evaluator.h"
#include "compiler/passes/passes.h"
#include "compiler/plan.h"
#include "compiler/unsupported.h"
#include "ops/registry.h"

namespace circlet {
namespace {

constexpr int kMaxThreads = 1024;
constexpr size_t kMaxWarnings = 64;
// Neighbouring parts of a graph change their layouts in turns.
constexpr int kLayoutRounds = 4;

CompileOptions WithDefaults(CompileOptions options) {
  RequireArgument(options.threads >= 0 && options.threads <= kMaxThreads,
                  "the thread count is {}; expected 0 to {}", options.threads, kMaxThreads);
  if (options.threads == 0) options.threads = UsableFastCores();
  if (options.memory_limit == 0) options.memory_limit = UsableMemory();
  return options;
}

std::optional<int> ParseIndex(std::string_view text) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

int PlannedThreads(int threads) {
  const char* text = std::getenv("CIRCLET_PLAN_CORES");
  if (text == nullptr) return UsefulThreads(threads);
  const int cores = ParseIndex(text).value_or(0);
  RequireArgument(cores > 0, "CIRCLET_PLAN_CORES is not a positive number");
  return std::min(threads, cores);
}

// "12" or "1:12", as subgraph and node.
std::optional<std::pair<int, int>> ParseNode(std::string_view key) {
  const size_t colon = key.find(':');
  const auto subgraph = colon == std::string_view::npos ? 0 : ParseIndex(key.substr(0, colon));
  const auto node = ParseIndex(key.substr(colon + 1));
  if (!subgraph || !node) return std::nullopt;
  return std::pair(*subgraph, *node);
}

bool NamesOperator(const Graph& graph, std::string_view name) {
  for (const Subgraph& subgraph : graph.subgraphs) {
    for (const Node& node : subgraph.nodes) {
      if (node.op_name() == name) return true;
    }
  }
  return OpRegistry::Get().Find(name) != nullptr;
}

void RequireKeepable(const Subgraph& subgraph, const std::vector<int>& tensors) {
  std::vector<bool> written(subgraph.tensors.size());
  for (const TensorId id : subgraph.inputs) written[id] = true;
  for (const Node& node : subgraph.nodes) {
    for (const TensorId id : node.outputs) written[id] = true;
  }
  for (const int id : tensors) {
    RequireArgument(id >= 0 && id < std::ssize(written), "there is no tensor {}: the model has {}",
                    id, written.size());
    const Tensor& tensor = subgraph.tensors[id];
    RequireArgument(written[id] || tensor.constant() || tensor.is_variable,
                    "tensor {} '{}' is never given a value", id, tensor.name);
  }
}

// A plug-in checks the names of its own options. One that is not installed is no error, so that the
// same options serve on every machine.
void CheckBackendOptions(Compilation& compilation, const BackendRegistry& registry) {
  for (const auto& [key, value] : compilation.options().backend_options) {
    const std::string id = key.substr(0, key.find('.'));
    RequireArgument(id != key, "option '{}' names no back end; expected <back end>.<name>", key);
    RequireArgument(!registry.IsBuiltIn(id), "option '{}': back end '{}' has no options", key, id);
    const std::vector<std::string> ids = registry.Ids();
    if (std::count(ids.begin(), ids.end(), id) == 0) {
      compilation.Warn(Format("option '{}' has no effect: there is no back end '{}'", key, id));
    }
  }
}

}  // namespace

Compilation::Compilation(std::shared_ptr<const Graph> source, CompileOptions options,
                         BackendRegistry& registry)
    : source_(std::move(source)),
      options_(WithDefaults(std::move(options))),
      threads_(PlannedThreads(options_.threads)),
      budget_(std::make_shared<MemoryBudget>(options_.memory_limit)),
      graph_(*source_) {
  const BudgetScope scope(budget_);
  for (Subgraph& subgraph : graph_.subgraphs) {
    BindCustomOps(subgraph, options_.custom_ops);
    SettleConstants(subgraph);
  }
  RequireKeepable(graph_.subgraphs[0], options_.keep_tensors);
  OpenBackends(registry);
  ReadPlacement(registry);
  CheckBackendOptions(*this, registry);
  ExpandOperators(graph_);
  FindBlockedEntries();
  RunPasses();
  weights_ = std::make_unique<PackedWeights>(*this);
}

// Returns kNoBackend, with a warning, for one that has no device and is not the only one named.
int Compilation::Open(const std::string& id, BackendRegistry& registry) {
  for (int i = 0; i < std::ssize(backends_); ++i) {
    if (backends_[i].id == id) return i;
  }
  const BackendStatus status = registry.Open(id);
  std::string reason = status.reason;
  if (status.state == BackendStatus::State::kReady) {
    try {
      backends_.push_back(
          {id, status.backend, status.backend->CreateContext(options_), status.path.empty()});
      return static_cast<int>(backends_.size()) - 1;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kBackendUnavailable) RethrowAt(Format("back end '{}'", id));
      reason = error.what();
    }
  }
  const std::string message = Format("back end '{}' is unavailable: {}", id, reason);
  if (status.state == BackendStatus::State::kBroken || options_.backends == std::vector{id}) {
    Throw(ErrorCode::kBackendUnavailable, message);
  }
  Warn(message);
  return kNoBackend;
}

void Compilation::OpenBackends(BackendRegistry& registry) {
  const auto prefer = [&](const std::string& id) {
    const int backend = Open(id, registry);
    if (backend != kNoBackend && std::count(preference_.begin(), preference_.end(), backend) == 0) {
      preference_.push_back(backend);
    }
  };
  for (const std::string& id : options_.backends) prefer(id);
  if (!options_.backends.empty() && preference_.empty()) {
    Throw(ErrorCode::kBackendUnavailable, Join(warnings_, "; "));
  }
  // `ref` runs every node, so nothing after it would be asked.
  const bool has_ref = std::count(options_.backends.begin(), options_.backends.end(), "ref") != 0;
  if (!has_ref && registry.IsBuiltIn("cpu")) prefer("cpu");
  prefer("ref");
  reference_backend_ = Open("ref", registry);
}

void Compilation::ReadPlacement(BackendRegistry& registry) {
  for (const auto& [key, id] : options_.placement) {
    const auto node = ParseNode(key);
    if (node) {
      const auto& subgraphs = source_->subgraphs;
      RequireArgument(node->first >= 0 && node->first < std::ssize(subgraphs) &&
                          node->second >= 0 &&
                          node->second < std::ssize(subgraphs[node->first].nodes),
                      "cannot place node {}: the model has no such node", key);
    } else {
      RequireArgument(NamesOperator(graph_, key),
                      "cannot place '{}': it is neither an operator nor a node's index", key);
    }
    const int backend = Open(id, registry);
    if (backend == kNoBackend) Throw(ErrorCode::kBackendUnavailable, warnings_.back());
    (node ? by_node_[*node] : by_operator_[key]) = backend;
  }
}

void Compilation::FindBlockedEntries() {
  std::vector<Backend*> backends;
  backends.reserve(backends_.size());
  for (const CompiledBackend& entry : backends_) backends.push_back(entry.backend);
  const std::vector<UnsupportedNode> unsupported = FindUnsupported(graph_, backends);
  if (unsupported.empty()) return;
  std::set<int> entries = {0};
  for (const SignatureDef& signature : graph_.signatures) entries.insert(signature.subgraph);
  for (const int entry : entries) {
    const std::string summary = Summarize(unsupported, ReachedSubgraphs(graph_, entry));
    if (!summary.empty()) blocked_[entry] = summary;
  }
  if (blocked_.size() == entries.size()) Throw(ErrorCode::kUnsupported, blocked_[0]);
}

void Compilation::RequireRunnable(int entry) const {
  if (IsBlocked(entry)) Throw(ErrorCode::kUnsupported, blocked_.at(entry));
}

void Compilation::RunPasses() {
  InlineCalls(graph_);
  constexpr bool kLoops = IsBuilt("WHILE"), kTransposes = IsBuilt("TRANSPOSE");
  if (kLoops) SinkConstantsIntoLoops(graph_);
  const CompiledBackend& reference = backends_[reference_backend_];
  Evaluator evaluator(*reference.backend, *reference.context);
  for (const int index : RunnableSubgraphs(graph_)) {
    const std::vector<TensorId> results = Results(index);
    ComputeInFloat32(graph_.subgraphs[index], *reference.backend);
    if (kHasFastBackends) {
      KeepWeightsCompressed(graph_.subgraphs[index], [&](const Node& node) {
        const std::string& id = backends_[Candidates(index, node).front()].id;
        return id == "cpu" || id == "opencl";
      });
    }
    RemoveDeadNodes(graph_.subgraphs[index], results);
    if (kLoops) UpdateSequencesInPlace(graph_, index);
    int rounds = 0;
    do {
      FoldConstants(graph_, index, results, evaluator);
      if (kTransposes) MergeTransposes(graph_, index);
      RemoveDeadNodes(graph_.subgraphs[index], results);
    } while (kTransposes && ++rounds <= kLayoutRounds && SinkTransposes(graph_, index, results));
  }
  if (kLoops) HoistFromLoops(graph_);
  variables_ = LiftVariables(graph_);
  for (const int index : RunnableSubgraphs(graph_))
    RemoveDeadNodes(graph_.subgraphs[index], Results(index));
}

std::vector<TensorId> Compilation::Results(int subgraph) const {
  std::vector<TensorId> results = graph_.subgraphs[subgraph].outputs;
  if (subgraph == 0)
    results.insert(results.end(), options_.keep_tensors.begin(), options_.keep_tensors.end());
  if (variables_.uses.empty()) return results;  // They are lifted last.
  for (const VariableUse& use : variables_.uses[subgraph]) {
    if (use.after != kAbsent) results.push_back(use.after);
  }
  return results;
}

std::vector<int> Compilation::Candidates(int subgraph, const Node& node) const {
  int first = kNoBackend;
  if (const auto by_node = by_node_.find({subgraph, node.index}); by_node != by_node_.end()) {
    first = by_node->second;
  } else if (const auto by_op = by_operator_.find(node.op_name()); by_op != by_operator_.end()) {
    first = by_op->second;
  }
  std::vector<int> candidates = preference_;
  if (first != kNoBackend) {
    std::erase(candidates, first);
    candidates.insert(candidates.begin(), first);
  }
  return candidates;
}

DeviceMemory* Compilation::MemoryOf(int backend) const {
  return backend == kHostSpace ? nullptr : backends_[backend].context->memory();
}

void Compilation::SaveWeights() {
  try {
    weights_->Save();
  } catch (const Error& error) {
    Warn(Format("packed weights are not kept: {}", error.what()));
  }
}

bool Compilation::Holds(int subgraph, const Operand& constant) const {
  return graph_.subgraphs[subgraph].tensors[constant.id].data.data() == constant.data.data();
}

void Compilation::ReleasePages(std::span<const std::byte> constant) const {
  for (const auto& file : graph_.mapped_files) file->Release(constant);
}

bool Compilation::IsSoleChoice(int backend) const {
  return !backends_[backend].built_in && options_.backends == std::vector{backends_[backend].id};
}

void Compilation::Warn(const std::string& message) {
  const ForkBarrier barrier;
  if (warnings_.size() < kMaxWarnings &&
      std::count(warnings_.begin(), warnings_.end(), message) == 0) {
    warnings_.push_back(message);
  }
}

std::vector<std::string> Compilation::warnings() const {
  const ForkBarrier barrier;
  return warnings_;
}

}  // namespace circlet
