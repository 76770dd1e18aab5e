#include "runtime/interpreter.h"

namespace circlet {

Interpreter::Interpreter(Compilation& compilation)
    : workspace_(compilation),
      executor_(workspace_, interrupt_),
      arenas_(workspace_),
      variables_(compilation.variables()),
      entries_(compilation.graph().subgraphs.size()),
      callees_(entries_.size()),
      called_once_(entries_.size()) {}

PlanCache& Interpreter::CacheFor(Caches& caches, int subgraph) {
  if (!caches[subgraph]) {
    auto plans = std::make_unique<PlanCache>(workspace_, arenas_, subgraph);
    variables_.ShowTo(plans->frame());
    caches[subgraph] = std::move(plans);
  }
  return *caches[subgraph];
}

bool Interpreter::Prepare(PlanCache& plans) {
  for (size_t position = 0; position < plans.frame().subgraph().nodes.size();) {
    const Plan* plan = plans.Prepare(position, Knowledge::kShapes);
    if (plan == nullptr || plan->sized_at_run_time) return false;
    if (plan->control_flow != nullptr && !plan->control_flow->outputs.empty()) return false;
    position = plan->end;
  }
  return true;
}

std::vector<const Plan*> Interpreter::PlanAhead(PlanCache& plans) {
  Prepare(plans);
  std::vector<bool> seen(callees_.size());
  std::vector<const Plan*> found;
  PlanAhead(plans, seen, found);
  return found;
}

// A tensor that has not been computed yet has its declared shape.
void Interpreter::PlanAhead(PlanCache& plans, std::vector<bool>& seen,
                            std::vector<const Plan*>& found) {
  for (size_t position = 0; position < plans.frame().subgraph().nodes.size();) {
    const Plan* plan = nullptr;
    try {
      plan = plans.Prepare(position, Knowledge::kShapes);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kInvalidModel) throw;
      return;
    }
    position = plan != nullptr ? plan->end : position + 1;
    if (plan == nullptr) continue;
    found.push_back(plan);
    if (plan->control_flow == nullptr) continue;
    for (const int callee : plan->control_flow->op.subgraphs()) {
      if (seen[callee]) continue;
      seen[callee] = true;
      PlanAhead(CacheFor(callees_, callee), seen, found);
    }
  }
}

void Interpreter::Run(PlanCache& plans, const RunOptions* options) {
  interrupt_.Arm(options);
  try {
    RunSegments(plans);
  } catch (...) {
    workspace_.Drain();
    throw;
  }
  workspace_.compilation().SaveWeights();
}

void Interpreter::RunSegments(PlanCache& plans) {
  Frame& frame = plans.frame();
  for (size_t position = 0; position < frame.subgraph().nodes.size();) {
    const Plan& plan = *plans.Prepare(position, Knowledge::kValues);
    position = plan.end;
    if (plan.control_flow == nullptr) {
      for (DynamicTensor* tensor : plan.updated) tensor->Assign(tensor->shape(), tensor->bytes());
      executor_.Run(plan);
      continue;
    }
    try {
      RunControlFlow(frame, *plan.control_flow, position);
    } catch (...) {
      RethrowAt(ToString(*plan.control_flow));
    }
  }
  variables_.Commit(frame);
}

void Interpreter::ResetState() {
  workspace_.ResetState();
  variables_.Reset();
  called_once_.assign(called_once_.size(), false);
  for (const Caches* caches : {&entries_, &callees_}) {
    for (const auto& plans : *caches) {
      if (plans) plans->frame().ResetVariables();
    }
  }
}

}  // namespace circlet
