#include "api/cpp/internals.h"
#include "base/output_files.h"
#include "commands.h"
#include "compiler/compilation.h"
#include "inputs/inputs.h"
#include "profile/recorder.h"

namespace circlet::cli {
namespace {

void MeasurePeaks(const CompileOptions& options, ProfileReport& report) {
  for (const StepProfile& step : report.steps) {
    for (const auto& [operands, count] : step.multiply_adds) {
      const auto [peak, is_new] = report.peaks.try_emplace({step.backend, operands});
      if (is_new) peak->second = MeasurePeak(step.backend, operands, options);
    }
  }
}

// The time that the step's products would take at their peaks, over the time that it took.
std::optional<double> ShareOfPeak(const StepProfile& step, const ProfileReport& report) {
  if (step.multiply_adds.empty() || step.median_ms == 0) return std::nullopt;
  double ms_at_peak = 0;
  for (const auto& [operands, count] : step.multiply_adds) {
    const std::optional<Peak>& peak = report.peaks.at({step.backend, operands});
    if (!peak) return std::nullopt;
    ms_at_peak += count / peak->multiply_adds_per_ms;
  }
  return ms_at_peak / step.median_ms;
}

void AddShares(ProfileReport& report) {
  double total_ms = 0;
  for (const StepProfile& step : report.steps) total_ms += step.median_ms;
  for (StepProfile& step : report.steps) {
    step.share_of_time = total_ms == 0 ? 0 : step.median_ms / total_ms;
    step.share_of_peak = ShareOfPeak(step, report);
  }
}

}  // namespace

double StepProfile::total_multiply_adds() const {
  double total = 0;
  for (const auto& [operands, count] : multiply_adds) total += count;
  return total;
}

void Profile(const Arguments& arguments) {
  Runner runner(Model::Load(arguments.model), arguments);
  LoadOrSeedInputs(runner, arguments);
  const CompileOptions& options = Internals::CompilationOf(runner.compiled()).options();

  ProfileReport report;
  report.model = arguments.model;
  report.threads = options.threads;
  report.whole = TimeRuns([&runner] { runner.Run(); }, arguments.runs);
  RecordRuns(runner, report.whole.runs, report);
  runner.PrintWarnings();
  report.arena_bytes = runner.session().arena_bytes();
  MeasurePeaks(options, report);
  AddShares(report);

  OutputFiles files;
  if (!arguments.trace.empty()) files.Add(arguments.trace, TraceOf(report));
  if (!arguments.html.empty()) files.Add(arguments.html, PageOf(report));
  files.Commit();
  arguments.json ? PrintProfileJson(report) : PrintProfile(report);
}

}  // namespace circlet::cli
