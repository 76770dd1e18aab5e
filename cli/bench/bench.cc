#include <algorithm>
#include <utility>

#include "base/machine.h"
#include "commands.h"
#include "common/files.h"
#include "common/json.h"
#include "common/print.h"
#include "common/runner.h"
#include "common/timing.h"
#include "inputs/inputs.h"

namespace circlet::cli {
namespace {

// Not by getrusage, whose peak would include the parent's.
size_t ProcessBytes(const char* label) { return ProcessKibibytes("status", label) * 1024; }

// By back end, for those that run a step.
std::map<std::string, std::string> DevicesUsed(Runner& runner) {
  const std::vector<std::string> used = runner.session().backends();
  std::map<std::string, std::string> devices = DevicesOf(runner.compiled());
  std::erase_if(devices,
                [&](const auto& entry) { return std::ranges::count(used, entry.first) == 0; });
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
  Runner runner(LoadModel(arguments.model, arguments), arguments);
  const Stopwatch reading;
  const bool seeded = arguments.inputs.empty();
  std::vector<Array> inputs = seeded ? std::vector<Array>() : LoadInputs(runner, arguments);
  const double reading_ms = reading.ms();
  if (seeded) {
    runner.Resize(runner.entry().ShapesFrom(arguments.shapes));
  } else {
    runner.SetInputs(std::exchange(inputs, {}));
  }
  runner.session().PlanAhead();  // Planning packs the weights, so it counts as preparing.
  const double prepare_ms = preparing.ms() - reading_ms;
  if (seeded) SeedInputs(runner.entry(), runner.session());

  const Timings timings = TimeRuns([&runner] { runner.Run(); }, arguments.runs);
  runner.PrintWarnings();
  const size_t peak_rss = ProcessBytes("VmHWM:");

  const std::map<std::string, std::string> devices = DevicesOf(runner.compiled());
  const Json report = {{"model", arguments.model},
                       {"runs", timings.runs},
                       {"threads", runner.compiled().options().threads},
                       {"isa", devices.contains("cpu") ? devices.at("cpu") : "none"},
                       {"devices", DevicesUsed(runner)},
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
