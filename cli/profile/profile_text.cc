#include <algorithm>

#include "common/names.h"
#include "common/print.h"
#include "profile/report.h"

namespace circlet::cli {
namespace {

constexpr size_t kHotSpots = 3;
constexpr size_t kMaxListedNodes = 4;
constexpr double kGigaPerSecond = 1e6;  // In counts for each millisecond.

std::string Percent(double share) { return Format("{:5.1f}%", 100 * share); }

// As `--place` names them.
std::string NodeNumbers(const TimedStep& step, int subgraph) {
  std::vector<int> numbers;
  for (const NodeReport& node : step.nodes) numbers.push_back(node.index);
  if (numbers.empty()) return "-";
  const std::string list = numbers.size() > kMaxListedNodes
                               ? Format("{}..{}", numbers.front(), numbers.back())
                               : Join(numbers, ",");
  return subgraph == 0 ? list : Format("{}:{}", subgraph, list);
}

void PrintTotals(const ProfileReport& report) {
  Table table = {{"       MS", "  TIME", "STEPS", "BACK END", "OPERATOR"}};
  const auto add = [&](double ms, std::string steps, std::string backend, std::string what) {
    table.push_back({Format("{:9.4f}", ms), Percent(report.ShareOfRun(ms)), steps, backend, what});
  };
  for (const OperatorTotal& total : report.operators) {
    add(total.ms, Format("{:5}", total.steps), total.backend, total.operators);
  }
  table.emplace_back();
  for (const auto& [backend, ms] : report.backend_ms) add(ms, "", backend, "all");
  add(report.outside_steps_ms, "", "-", "outside any step");
  PrintTable(table);
}

void PrintSteps(const ProfileReport& report) {
  const ShortNames short_name = ShortNames::Of(report.steps);
  Table table = {{"STEP", "       MS", "  TIME", "  PEAK", "BACK END", "KERNEL", "NODES", "NAME"}};
  for (const TimedStep& step : report.steps) {
    table.push_back({Format("{}", table.size() - 1), Format("{:9.4f}", step.median_ms),
                     Percent(step.share_of_time),
                     step.share_of_peak ? Percent(*step.share_of_peak) : "     -", step.backend,
                     step.calls == 1 ? step.kernel : Format("{} x{}", step.kernel, step.calls),
                     NodeNumbers(step, report.plans[step.plan].subgraph), short_name(step.name)});
  }
  PrintTable(table);
}

void PrintHotSpots(const std::vector<TimedStep>& steps) {
  std::multimap<double, size_t, std::greater<>> by_time;
  for (size_t i = 0; i < steps.size(); ++i) by_time.emplace(steps[i].share_of_time, i);
  std::vector<std::string> list;
  for (const auto& [share, step] : by_time) {
    if (list.size() < kHotSpots) list.push_back(Format("{} ({:.1f}%)", step, 100 * share));
  }
  if (steps.size() > kHotSpots) Print("Slowest steps: {}", Join(list));
}

}  // namespace

void PrintProfile(const ProfileReport& report) {
  Print("A run takes {:.4f} ms, the median of {} on {}", report.whole.median_ms, report.whole.runs,
        Counted(report.threads, "thread"));
  PrintLine("");
  PrintTotals(report);
  PrintLine("");
  PrintSteps(report);
  PrintLine("");
  PrintHotSpots(report.steps);
  for (const auto& [key, peak] : report.peaks) {
    if (!peak) continue;
    Print("Peak of {} ({}) for {}: {:.1f} G multiply-adds/s, measured on {}", key.first,
          report.devices.at(key.first), NameOf(key.second),
          peak->multiply_adds_per_ms / kGigaPerSecond, peak->product);
  }
}

}  // namespace circlet::cli
