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
  static TensorInfo Describe(const Subgraph& subgraph, TensorId tensor);

  static const Compilation& CompilationOf(const CompiledModel& model);

  // The plans of the selected signature for its present input shapes, in order. Those of called
  // subgraphs, and those after a shape that depends on data, are for the shapes that the model
  // declares, and are left out where those do not fit. Valid until the session is next used.
  static std::vector<const Plan*> PlansOf(Session& session);
  // Null stops it.
  static void Observe(Session& session, StepObserver* observer);
  // A variable tensor of the selected subgraph, to be written.
  static MutableTensorView Variable(Session& session, int tensor);
  // Whether the outputs' shapes follow from the inputs' shapes, so `output` tells them before a
  // run.
  static bool OutputShapesKnown(Session& session);
  // Unlike `output`, this gives an output no memory before a run.
  static std::span<const int64_t> OutputShape(const Session& session, size_t index);
};

}  // namespace circlet
