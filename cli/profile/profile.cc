#include <algorithm>
#include <cmath>

#include "base/format.h"
#include "base/output_files.h"
#include "commands.h"
#include "common/files.h"
#include "inputs/inputs.h"
#include "profile/report.h"

namespace circlet::cli {
namespace {

// Fills in the report's plans and steps, less the shares. Returns the fastest run's events.
std::vector<StepEvent> Record(Runner& runner, int runs, ProfileReport& report) {
  Profiler profiler(runner.session());
  std::vector<std::vector<float>> times;  // For each step and run.
  std::vector<StepEvent> events;
  double fastest_ms = INFINITY;
  for (int run = 0; run < runs; ++run) {
    profiler.StartInterval();
    if (const double ms = MillisecondsOf([&] { runner.Run(); }); ms < fastest_ms) {
      fastest_ms = ms;
      events = profiler.events();
    }
    while (times.size() < profiler.steps().size()) times.emplace_back(runs);
    for (size_t i = 0; i < times.size(); ++i) {
      times[i][run] = static_cast<float>(profiler.milliseconds()[i]);
    }
  }
  report.plans = profiler.plans();
  for (size_t i = 0; i < times.size(); ++i) {
    const Timings timings = Summarize(times[i]);
    report.steps.push_back({profiler.steps()[i], timings.median_ms, timings.min_ms});
  }
  return events;
}

void DescribeBackends(const CompiledModel& compiled, ProfileReport& report) {
  const std::map<std::string, std::string> devices = DevicesOf(compiled);
  for (const TimedStep& step : report.steps) {
    if (devices.contains(step.backend)) report.devices[step.backend] = devices.at(step.backend);
    for (const auto& [types, count] : step.multiply_adds) {
      const auto [peak, is_new] = report.peaks.try_emplace({step.backend, types});
      if (is_new) peak->second = MeasurePeak(step.backend, types, compiled.options());
    }
  }
}

// The time that the step's products would take at their peaks, over the time that it took.
std::optional<double> ShareOfPeak(const TimedStep& step, const ProfileReport& report) {
  if (step.multiply_adds.empty() || step.median_ms == 0) return std::nullopt;
  double ms_at_peak = 0;
  for (const auto& [types, count] : step.multiply_adds) {
    const std::optional<PeakRate>& peak = report.peaks.at({step.backend, types});
    if (!peak) return std::nullopt;
    ms_at_peak += count / peak->multiply_adds_per_ms;
  }
  return ms_at_peak / step.median_ms;
}

void AddTotals(ProfileReport& report) {
  std::map<std::pair<std::string, std::string>, OperatorTotal> totals;
  double steps_ms = 0;
  for (const TimedStep& step : report.steps) {
    OperatorTotal& total = totals[{step.operators, step.backend}];
    total = {step.operators, step.backend, total.steps + 1, total.ms + step.median_ms};
    report.backend_ms[step.backend] += step.median_ms;
    steps_ms += step.median_ms;
  }
  for (const auto& [key, total] : totals) report.operators.push_back(total);
  std::ranges::stable_sort(report.operators, std::greater(), &OperatorTotal::ms);
  report.outside_steps_ms = std::max(0.0, report.whole.median_ms - steps_ms);
  for (TimedStep& step : report.steps) {
    step.share_of_time = steps_ms == 0 ? 0 : step.median_ms / steps_ms;
    step.share_of_peak = ShareOfPeak(step, report);
  }
}

}  // namespace

double ProfileReport::ShareOfRun(double ms) const {
  double total = outside_steps_ms;
  for (const auto& [backend, time] : backend_ms) total += time;
  return total == 0 ? 0 : ms / total;
}

std::string NameOf(ProductTypes types) {
  return types.input == types.weights ? Format("{}", types.input)
                                      : Format("{} x {}", types.input, types.weights);
}

void Profile(const Arguments& arguments) {
  const Model model = LoadModel(arguments.model, arguments);
  RequireSafeToWrite({arguments.trace, arguments.html}, model, arguments);
  Runner runner(model, arguments);
  LoadOrSeedInputs(runner, arguments);

  ProfileReport report;
  report.model = arguments.model;
  report.threads = runner.compiled().options().threads;
  report.whole = TimeRuns([&runner] { runner.Run(); }, arguments.runs);
  const std::vector<StepEvent> events = Record(runner, report.whole.runs, report);
  runner.PrintWarnings();
  report.arena_bytes = runner.session().arena_bytes();
  DescribeBackends(runner.compiled(), report);
  AddTotals(report);

  OutputFiles files;
  if (!arguments.trace.empty()) {
    const std::vector<StepProfile> steps(report.steps.begin(), report.steps.end());
    files.Add(arguments.trace, TraceOf(report.model, steps, events));
  }
  if (!arguments.html.empty()) files.Add(arguments.html, PageOf(report));
  files.Commit();
  arguments.json ? PrintProfileJson(report) : PrintProfile(report);
}

}  // namespace circlet::cli
