#pragma once

// A session's plans in words, from which the text, JSON and Graphviz forms are made.

#include <string>
#include <vector>

#include "api/cpp/internals.h"
#include "common/runner.h"

namespace circlet::cli {

struct NodeReport {
  struct Refusal {
    std::string backend;
    std::string reason;
  };
  int index;
  std::string op;
  std::string name;
  std::string backend;  // "runtime" for control flow; "none" if it is folded or has no effect.
  std::vector<Refusal> declined_by = {};
};

struct StepReport {
  std::string kind;  // "kernel", "permute" or "copy".
  std::string backend;
  std::string kernel;
  std::vector<int> nodes;
  std::vector<int> reads;  // Indices into PlanReport::buffers.
  std::vector<int> writes;
};

struct BufferReport {
  int tensor;  // -1 for scratch.
  std::string name;
  std::string storage;  // "constant", "planned" or "dynamic".
  std::string space;
  std::string layout;
  size_t bytes;
  // For a planned buffer. The steps are -1 if none uses it.
  size_t offset;
  int first_step;
  int last_step;
};

struct ArenaReport {
  std::string space;
  size_t bytes;
  size_t most_alive_bytes;
};

struct PlanReport {
  int subgraph;
  std::vector<NodeReport> nodes = {};
  std::vector<StepReport> steps = {};
  std::vector<BufferReport> buffers = {};
  std::vector<ArenaReport> arenas = {};
};

PlanReport ReportPlan(const Compilation& compilation, const Plan& plan);
std::vector<PlanReport> ReportPlans(Runner& runner);

void PrintPlans(const std::vector<PlanReport>& plans);
void PrintDot(const std::vector<PlanReport>& plans);

}  // namespace circlet::cli
