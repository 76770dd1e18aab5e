#include <utility>

#include "api/cpp/internals.h"
#include "base/machine.h"
#include "commands.h"
#include "common/json.h"
#include "common/print.h"
#include "common/runner.h"
#include "common/timing.h"
#include "compiler/compilation.h"
#include "compiler/plan.h"
#include "inputs/inputs.h"

namespace circlet::cli {
namespace {

// Not by getrusage, whose peak would include the parent's.
size_t ProcessBytes(const char* label) { return ProcessKibibytes("status", label) * 1024; }

std::string InstructionSet(const Compilation& compilation) {
  for (const CompiledBackend& backend : compilation.backends()) {
    if (backend.id == "cpu") return backend.context->device();
  }
  return "none";
}

// By back end, for those that run a step.
std::map<std::string, std::string> DevicesUsed(const Compilation& compilation, Session& session) {
  std::map<std::string, std::string> devices;
  for (const Plan* plan : Internals::PlansOf(session)) {
    for (const Step& step : plan->steps) {
      if (step.backend == kNoBackend) continue;
      const CompiledBackend& backend = compilation.backends()[step.backend];
      if (!devices.contains(backend.id)) devices[backend.id] = backend.context->device();
    }
  }
  return devices;
}

void PrintText(const Json& report) {
  Table table;
  for (const auto& item : report.items()) {
    const Json& value = item.value();
    std::string text;
    if (value.is_object()) {
      for (const auto& device : value.items()) {
        text += Format("{}{} ({})", text.empty() ? "" : ", ", device.key(),
                       device.value().get<std::string>());
      }
    } else if (item.key().ends_with("_ms")) {
      text = Format("{:.4f}", value.get<double>());
    } else if (item.key().ends_with("_bytes")) {
      text = Format("{} ({})", value.dump(), ByteCount(value.get<size_t>()));
    } else {
      text = value.is_string() ? value.get<std::string>() : value.dump();
    }
    table.push_back({item.key(), text});
  }
  PrintTable(table);
}

}  // namespace

void Bench(const Arguments& arguments) {
  if (arguments.language.benchmarked) return BenchLanguageModel(arguments);
  const size_t start_rss = ProcessBytes("VmRSS:");
  const Stopwatch preparing;
  Runner runner(Model::Load(arguments.model), arguments);
  const Stopwatch reading;
  const bool seeded = arguments.inputs.empty();
  std::vector<Array> inputs = seeded ? std::vector<Array>() : LoadInputs(runner, arguments);
  const double reading_ms = reading.ms();
  if (seeded) {
    runner.Resize(runner.entry().ShapesFrom(arguments.shapes));
  } else {
    runner.SetInputs(std::exchange(inputs, {}));
  }
  Internals::PlansOf(runner.session());  // Planning packs the weights, so it counts as preparing.
  const double prepare_ms = preparing.ms() - reading_ms;
  if (seeded) SeedInputs(runner.entry(), runner.session());

  const Timings timings = TimeRuns([&runner] { runner.Run(); }, arguments.runs);
  runner.PrintWarnings();
  const size_t peak_rss = ProcessBytes("VmHWM:");

  const Compilation& compilation = Internals::CompilationOf(runner.compiled());
  const Json report = {{"model", arguments.model},
                       {"runs", timings.runs},
                       {"threads", compilation.options().threads},
                       {"isa", InstructionSet(compilation)},
                       {"devices", DevicesUsed(compilation, runner.session())},
                       {"median_ms", timings.median_ms},
                       {"min_ms", timings.min_ms},
                       {"p99_ms", timings.p99_ms},
                       {"prepare_ms", prepare_ms},
                       {"arena_bytes", runner.session().arena_bytes()},
                       {"start_rss_bytes", start_rss},
                       {"peak_rss_bytes", peak_rss}};
  arguments.json ? PrintJson(report) : PrintText(report);
}

}  // namespace circlet::cli
