#pragma once

// What ONE's keys ENABLE_LOG, GRAPH_DOT_DUMP and TRACING_MODE ask for.

#include <string>
#include <vector>

#include "circlet/session.h"
#include "runtime/observer.h"

namespace circlet::nnfw {

void LogPlacement(const CompiledModel& model, Session& session);

// The nodes, their back ends and the tensors between them, for Graphviz.
void WriteDot(const CompiledModel& model, Session& session, const std::string& path);

// Collects the steps of runs as the events of a Chrome trace.
class Trace final : public StepObserver {
 public:
  void OnStep(const Plan& plan, const Step& step, Time start, Time end, int thread) override;

  bool empty() const { return events_.empty(); }
  void Write(const std::string& path) const;

 private:
  struct Event {
    std::string name;
    std::string kernel;
    Time start;
    Time end;
    int thread;
  };
  std::vector<Event> events_;
};

}  // namespace circlet::nnfw
