#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "backend_api/registry.h"
#include "circlet/options.h"
#include "compiler/constant_cache.h"
#include "compiler/passes/lift_variables.h"
#include "compiler/weights/packed_weights.h"

namespace circlet {

struct CompiledBackend {
  std::string id;
  Backend* backend;
  std::unique_ptr<BackendContext> context;
  bool built_in;
};

// What all sessions of a compiled model share: the graph after the passes, each back end's
// context, and the constants that back ends derive. Safe across threads.
class Compilation {
 public:
  Compilation(std::shared_ptr<const Graph> source, CompileOptions options,
              BackendRegistry& registry);

  const Graph& source() const { return *source_; }
  // Calls are inlined and constants folded. The source's tensors keep their indices.
  const Graph& graph() const { return graph_; }
  const CompileOptions& options() const { return options_; }  // With the defaults filled in.
  // How many threads a step is split for: those of the options, but no more than there are cores.
  int threads() const { return threads_; }
  const std::vector<CompiledBackend>& backends() const { return backends_; }
  // Null for kHostSpace, and for a back end that uses the host's memory.
  DeviceMemory* MemoryOf(int backend) const;

  // Indices into backends(), in the order to try them for a node.
  std::vector<int> Candidates(int subgraph, const Node& node) const;
  // The subgraph's outputs, the tensors that the user keeps, and variables' new values.
  std::vector<TensorId> Results(int subgraph) const;
  const LiftedVariables& variables() const { return variables_; }
  // An operator that no back end runs blocks the signatures that reach it, here by their subgraph.
  // A model with nothing else to run does not compile.
  bool IsBlocked(int entry) const { return blocked_.contains(entry); }
  void RequireRunnable(int entry) const;
  int reference_backend() const { return reference_backend_; }
  // Whether the user asked for this plug-in and no other, so that its failure is an error.
  bool IsSoleChoice(int backend) const;

  ConstantCache& constants() { return constants_; }
  PackedWeights& weights() { return *weights_; }
  // Brings the file in `cache_dir` up to date, which is quick if it is. A failure is a warning.
  void SaveWeights();
  // Whether a constant is the graph's, and not one that was folded for a single plan.
  bool Holds(int subgraph, const Operand& constant) const;
  // Lets the system reclaim the memory of a constant that has been packed. It stays readable.
  void ReleasePages(std::span<const std::byte> constant) const;
  const std::shared_ptr<MemoryBudget>& budget() const { return budget_; }

  void Warn(const std::string& message);
  std::vector<std::string> warnings() const;

 private:
  int Open(const std::string& id, BackendRegistry& registry);
  void OpenBackends(BackendRegistry& registry);
  void ReadPlacement(BackendRegistry& registry);
  void FindBlockedEntries();
  void RunPasses();

  std::shared_ptr<const Graph> source_;
  CompileOptions options_;
  int threads_;
  std::shared_ptr<MemoryBudget> budget_;
  Graph graph_;
  LiftedVariables variables_;
  std::vector<CompiledBackend> backends_;
  std::vector<int> preference_;
  int reference_backend_ = 0;
  std::map<std::string, int, std::less<>> by_operator_;
  std::map<std::pair<int, int>, int> by_node_;
  std::map<int, std::string> blocked_;
  ConstantCache constants_;  // After the contexts, whose memory it holds.
  std::unique_ptr<PackedWeights> weights_;

  std::vector<std::string> warnings_;  // Guarded by a ForkBarrier.
};

}  // namespace circlet
