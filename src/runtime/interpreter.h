#pragma once

#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "compiler/loops.h"
#include "runtime/executor.h"
#include "runtime/plan_cache.h"
#include "runtime/variables.h"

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
  struct Loop {
    LoopFacts facts;
    std::vector<TensorTie> ties;  // Of the body's results, each to the value that it replaces.
  };
  void RunControlFlow(Frame& frame, const Node& node, size_t end);
  Frame& Invoke(int subgraph, Frame& caller, std::span<const TensorId> arguments,
                std::span<const TensorTie> ties = {});
  void RunCall(Frame& frame, const Node& node, int subgraph, int first_argument);
  const Loop& LoopOf(const Node& node);
  void RunWhile(Frame& frame, const Node& node, size_t end);
  void RunTurn(Frame& frame, const Node& node, const Loop& loop);

  Workspace workspace_;
  Interrupt interrupt_;
  StepExecutor executor_;
  Arenas arenas_;
  Variables variables_;
  Caches entries_;
  Caches callees_;
  std::vector<bool> called_once_;  // By subgraph.
  std::unordered_map<const Node*, Loop> loops_;
};

}  // namespace circlet
