#include "inspect/plan_text.h"

#include "common/names.h"
#include "common/print.h"

namespace circlet::cli {
namespace {

void PrintSection(const Table& table) {
  if (table.size() <= 1) return;
  PrintLine("");
  PrintTable(table, "  ");
}

void PrintNodes(const PlanReport& plan) {
  const ShortNames short_name = ShortNames::Of(plan.nodes);
  Table table = {{"NODE", "OPERATOR", "BACK END", "NAME"}};
  for (const NodeReport& node : plan.nodes) {
    table.push_back({Format("{}", node.index), node.op, node.backend, short_name(node.name)});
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
  const ShortNames short_name = ShortNames::Of(plan.buffers);
  Table table = {{"OFFSET", "BYTES", "STEPS", "TENSOR"}};
  for (const BufferReport& buffer : plan.buffers) {
    if (buffer.storage != "planned" || buffer.space != arena.space || buffer.first_step < 0)
      continue;
    table.push_back(
        {Format("{}", buffer.offset), Format("{}", buffer.bytes),
         Format("{}-{}", buffer.first_step, buffer.last_step),
         buffer.tensor < 0 ? "scratch" : Format("{} {}", buffer.tensor, short_name(buffer.name))});
  }
  PrintLine("");
  Print("  {} arena: {}, with at most {} alive at once", arena.space, ByteCount(arena.bytes),
        ByteCount(arena.most_alive_bytes));
  if (table.size() > 1) PrintTable(table, "  ");
}

}  // namespace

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
