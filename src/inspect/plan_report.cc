#include "inspect/plan_report.h"

#include "api/cpp/internals.h"

namespace circlet {
namespace {

constexpr const char* kStepKinds[] = {"kernel", "permute", "copy"};
constexpr const char* kStorages[] = {"constant", "planned", "dynamic"};

}  // namespace

PlanReport ReportPlan(const Compilation& compilation, const Plan& plan) {
  const auto id = [&](int backend, const char* otherwise = "host") -> std::string {
    return backend < 0 ? otherwise : compilation.backends()[backend].id;
  };
  PlanReport report{plan.subgraph};
  const auto add_node = [&](const Node& node, std::string backend) -> NodeReport& {
    return report.nodes.emplace_back(
        NodeReport{node.index, std::string(node.op_name()), node.name, std::move(backend)});
  };
  if (plan.control_flow != nullptr) add_node(*plan.control_flow, "runtime");
  for (const Placement& placement : plan.placements) {
    if (placement.node == plan.control_flow) continue;
    NodeReport& node = add_node(*placement.node, id(placement.backend, "none"));
    for (const Placement::Refusal& refusal : placement.refusals) {
      node.declined_by.push_back({id(refusal.backend), refusal.reason});
    }
  }
  for (const Step& step : plan.steps) {
    std::vector<int> nodes;
    for (const Node* node : step.nodes) nodes.push_back(node->index);
    report.steps.push_back({kStepKinds[static_cast<int>(step.kind)], id(step.backend), step.kernel,
                            nodes, step.reads, step.writes});
  }
  const std::vector<Tensor>& tensors = compilation.graph().subgraphs[plan.subgraph].tensors;
  for (const PlanBuffer& buffer : plan.buffers) {
    report.buffers.push_back({buffer.tensor, buffer.tensor < 0 ? "" : tensors[buffer.tensor].name,
                              kStorages[static_cast<int>(buffer.storage)], id(buffer.space),
                              buffer.layout == Layout::kNchw ? "NCHW" : "NHWC", buffer.bytes,
                              buffer.offset, buffer.first_step, buffer.last_step});
  }
  for (const Arena& arena : plan.arenas) {
    report.arenas.push_back({id(arena.space), arena.bytes, arena.most_alive});
  }
  return report;
}

std::vector<PlanReport> ReportPlans(Session& session) {
  std::vector<PlanReport> reports;
  for (const Plan* plan : Internals::PlansOf(session)) {
    reports.push_back(ReportPlan(Internals::CompilationOf(session.compiled_model()), *plan));
  }
  return reports;
}

}  // namespace circlet
