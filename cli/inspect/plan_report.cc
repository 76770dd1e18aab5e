#include "inspect/plan_report.h"

#include "api/cpp/internals.h"
#include "common/print.h"
#include "compiler/compilation.h"
#include "compiler/plan.h"

namespace circlet::cli {
namespace {

constexpr const char* kStepKinds[] = {"kernel", "permute", "copy"};
constexpr const char* kStorages[] = {"constant", "planned", "dynamic"};

void PrintSection(const Table& table) {
  if (table.size() <= 1) return;
  PrintLine("");
  PrintTable(table, "  ");
}

void PrintNodes(const PlanReport& plan) {
  Table table = {{"NODE", "OPERATOR", "BACK END", "NAME"}};
  for (const NodeReport& node : plan.nodes) {
    table.push_back({Format("{}", node.index), node.op, node.backend, node.name});
    for (const NodeReport::Refusal& refusal : node.declined_by) {
      table.push_back({"", "", "", Format("{} declined: {}", refusal.backend, refusal.reason)});
    }
  }
  PrintSection(table);
}

std::string WorkOf(const StepReport& step, const PlanReport& plan) {
  if (step.kind == "kernel" || step.reads.empty() || step.writes.empty()) {
    return Format("{} {}", step.nodes.size() == 1 ? "node" : "nodes", Join(step.nodes));
  }
  const BufferReport& from = plan.buffers[step.reads[0]];
  const BufferReport& to = plan.buffers[step.writes[0]];
  return Format("tensor {}: {} {} to {} {}", to.tensor, from.space, from.layout, to.space,
                to.layout);
}

void PrintSteps(const PlanReport& plan) {
  Table table = {{"STEP", "BACK END", "KERNEL", "FOR"}};
  for (const StepReport& step : plan.steps) {
    table.push_back({Format("{}", table.size() - 1), step.backend,
                     step.kind == "kernel" ? step.kernel : step.kind, WorkOf(step, plan)});
  }
  PrintSection(table);
}

void PrintArena(const ArenaReport& arena, const PlanReport& plan) {
  Table table = {{"OFFSET", "BYTES", "STEPS", "TENSOR"}};
  for (const BufferReport& buffer : plan.buffers) {
    if (buffer.storage != "planned" || buffer.space != arena.space || buffer.first_step < 0)
      continue;
    table.push_back({Format("{}", buffer.offset), Format("{}", buffer.bytes),
                     Format("{}-{}", buffer.first_step, buffer.last_step),
                     buffer.tensor < 0 ? "scratch" : Format("{} {}", buffer.tensor, buffer.name)});
  }
  PrintLine("");
  Print("  {} arena: {}, with at most {} alive at once", arena.space, ByteCount(arena.bytes),
        ByteCount(arena.most_alive_bytes));
  if (table.size() > 1) PrintTable(table, "  ");
}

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

std::vector<PlanReport> ReportPlans(Runner& runner) {
  std::vector<PlanReport> reports;
  for (const Plan* plan : Internals::PlansOf(runner.session())) {
    reports.push_back(ReportPlan(Internals::CompilationOf(runner.compiled()), *plan));
  }
  return reports;
}

void PrintPlans(const std::vector<PlanReport>& plans) {
  for (size_t i = 0; i < plans.size(); ++i) {
    const PlanReport& plan = plans[i];
    PrintLine("");
    Print("Plan {} of {}, in subgraph {}", i + 1, plans.size(), plan.subgraph);
    PrintNodes(plan);
    PrintSteps(plan);
    for (const ArenaReport& arena : plan.arenas) PrintArena(arena, plan);
  }
}

}  // namespace circlet::cli
