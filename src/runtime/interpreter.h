#pragma once

#include <memory>
#include <vector>

#include "runtime/executor.h"
#include "runtime/plan_cache.h"

namespace circlet {

// Runs subgraphs segment by segment, and the control flow between them.
class Interpreter {
 public:
  explicit Interpreter(Compilation& compilation);
  ~Interpreter() { workspace_.Drain(); }

  // A frame and its plans, for running the subgraph from outside. Calls have their own.
  PlanCache& Entry(int subgraph) { return CacheFor(entries_, subgraph); }

  // Plans as far as the shapes of the inputs allow. True if that is the whole subgraph.
  static bool Prepare(PlanCache& plans);
  // Also plans on, and into called subgraphs, with the shapes that the model declares.
  std::vector<const Plan*> PlanAhead(PlanCache& plans);

  void Run(PlanCache& plans, const RunOptions* options);
  void Cancel() { interrupt_.Cancel(); }
  void ResetState();
  void Observe(StepObserver* observer) { executor_.Observe(observer); }
  size_t arena_bytes() const { return arenas_.bytes(); }

 private:
  using Caches = std::vector<std::unique_ptr<PlanCache>>;

  PlanCache& CacheFor(Caches& caches, int subgraph);
  void PlanAhead(PlanCache& plans, std::vector<bool>& seen, std::vector<const Plan*>& found);
  void RunSegments(PlanCache& plans);

  // In control_flow.cc.
  void RunControlFlow(Frame& frame, const Node& node);
  Frame& Invoke(int subgraph, Frame& caller, std::span<const TensorId> arguments);
  void RunCall(Frame& frame, const Node& node, int subgraph, int first_argument);
  void RunWhile(Frame& frame, const Node& node, int condition, int body);

  Workspace workspace_;
  Interrupt interrupt_;
  StepExecutor executor_;
  Arenas arenas_;
  Caches entries_;
  Caches callees_;
  std::vector<bool> called_once_;  // By subgraph.
};

}  // namespace circlet
