#pragma once

// What will run where, and why: back ends, unsupported nodes and a session's plans, in words.

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "circlet/session.h"

namespace circlet {

struct BackendReport {
  std::string id;
  std::string status;  // "ready", "unavailable" (no driver or device) or "broken".
  std::string device;
  std::string reason;  // Why it is not ready.
  std::string path;    // Of a plug-in; empty if built in.
};

// The built-in back ends, then the plug-ins that can be found. Loads nothing.
std::vector<std::string> BackendIds();
// Loads and initializes it, if that has not been tried yet.
BackendReport ReportBackend(const std::string& id);
// The device of each back end that the model may use, by id.
std::map<std::string, std::string> DevicesOf(const CompiledModel& model);

struct UnsupportedReport {
  int subgraph;
  int node;
  std::string op;
  std::string message;
};

// The nodes that no back end of `options`, no built-in one and no custom kernel can run.
std::vector<UnsupportedReport> ReportUnsupported(const Model& model, const CompileOptions& options);

// The names that the kernel list of a selective build needs for this model.
std::set<std::string> KernelsNeeded(const Model& model);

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
  std::string storage;  // "constant", "planned" (in an arena) or "dynamic".
  std::string space;    // "host", or the back end whose memory it is in.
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

// The steps for a stretch of a subgraph that has no control flow.
struct PlanReport {
  int subgraph;
  std::vector<NodeReport> nodes = {};
  std::vector<StepReport> steps = {};
  std::vector<BufferReport> buffers = {};
  std::vector<ArenaReport> arenas = {};
};

// The plans of the selected signature for its present input shapes, in order. Those of called
// subgraphs, and those after a shape that depends on data, are for the shapes that the model
// declares, and are left out where those do not fit.
std::vector<PlanReport> ReportPlans(Session& session);

// A Graphviz graph: a box for each step, coloured by back end, and an edge for each buffer.
std::string DotOf(const std::vector<PlanReport>& plans);

}  // namespace circlet
