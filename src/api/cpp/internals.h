#pragma once

#include <vector>

#include "circlet/session.h"
#include "graph/graph.h"

namespace circlet {

class Compilation;
class StepObserver;
struct Plan;

// What our own front ends and tests need beyond the installed API.
struct Internals {
  static Model ModelOf(Graph graph);  // Verifies it.
  static const Graph& GraphOf(const Model& model);

  static const Compilation& CompilationOf(const CompiledModel& model);

  // The plans of the selected signature for its present input shapes, in order. Those of called
  // subgraphs, and those after a shape that depends on data, are for the shapes that the model
  // declares, and are left out where those do not fit. Valid until the session is next used.
  static std::vector<const Plan*> PlansOf(Session& session);
  // Null stops it.
  static void Observe(Session& session, StepObserver* observer);
};

}  // namespace circlet
