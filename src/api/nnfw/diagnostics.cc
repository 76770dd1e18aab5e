#include "diagnostics.h"

#include <iomanip>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "api/cpp/internals.h"
#include "base/format.h"
#include "base/output_files.h"
#include "base/stopwatch.h"
#include "compiler/compilation.h"
#include "config.h"

namespace circlet::nnfw {
namespace {

// Keeps a trace that is left on in a long-running program to tens of megabytes.
constexpr size_t kMaxEvents = 200'000;

std::string Caption(const CompiledModel& model, const Placement& placement) {
  if (placement.backend == kNoBackend) return ToString(*placement.node);
  return Format("{} on {}", *placement.node,
                Internals::CompilationOf(model).backends()[placement.backend].id);
}

}  // namespace

void LogPlacement(const CompiledModel& model, Session& session) {
  for (const Plan* plan : Internals::PlansOf(session)) {
    for (const Placement& placement : plan->placements) Log(Caption(model, placement));
  }
}

void WriteDot(const CompiledModel& model, Session& session, const std::string& path) {
  std::ostringstream dot;
  dot << "digraph model {\n  node [shape=box];\n";
  std::map<std::pair<int, TensorId>, int> writers;
  int count = 0;
  for (const Plan* plan : Internals::PlansOf(session)) {
    for (const Placement& placement : plan->placements) {
      dot << "  " << count << " [label=" << std::quoted(Printable(Caption(model, placement)))
          << "];\n";
      for (const TensorId id : placement.node->inputs) {
        const auto writer = writers.find({plan->subgraph, id});
        if (writer != writers.end()) dot << Format("  {} -> {};\n", writer->second, count);
      }
      for (const TensorId id : placement.node->outputs) writers[{plan->subgraph, id}] = count;
      ++count;
    }
  }
  WriteWholeFile(path, dot.str() + "}\n");
}

void Trace::OnStep(const Plan&, const Step& step, Time start, Time end, int thread) {
  if (events_.size() == kMaxEvents) return;
  std::string name = step.nodes.empty() ? step.kernel : ToString(*step.nodes[0]);
  events_.push_back({std::move(name), step.kernel, start, end, thread});
}

void Trace::Write(const std::string& path) const {
  using Json = nlohmann::json;
  Json trace;
  for (const Event& event : events_) {
    Json& entry = trace["traceEvents"].emplace_back();
    entry["name"] = event.name;
    entry["cat"] = event.kernel;
    entry["ph"] = "X";
    entry["pid"] = 0;
    entry["tid"] = event.thread;
    entry["ts"] = Microseconds(event.start.time_since_epoch());
    entry["dur"] = Microseconds(event.end - event.start);
  }
  WriteWholeFile(path, trace.dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace circlet::nnfw
