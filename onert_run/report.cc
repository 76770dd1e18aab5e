#include "report.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <iomanip>
#include <numeric>
#include <sstream>

#include "base/format.h"
#include "base/machine.h"

namespace circlet::onert_run {
namespace {

constexpr const char* kRule = "===================================";
constexpr const char* kMemoryKinds[] = {"RSS", "HWM", "PSS"};
constexpr size_t kHighWaterMark = 1;

double Mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

// After loading, preparing and running, and the most of those.
std::array<long, 4> Phases(const Report& report, size_t kind) {
  const long load = report.after_load[kind];
  const long prepare = report.after_prepare[kind];
  const long run = report.after_run[kind];
  return {load, prepare, run, std::max({load, prepare, run})};
}

std::string CsvField(const std::string& text) {
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::ostringstream field;
  field << std::quoted(text, '"', '"');
  return field.str();
}

}  // namespace

Memory MemoryInUse() {
  const auto read = [](const char* file, const char* label) {
    return static_cast<long>(ProcessKibibytes(file, label));
  };
  return {read("status", "VmRSS:"), read("status", "VmHWM:"), read("smaps_rollup", "Pss:")};
}

void Report::PrintTimes() const {
  std::vector<double> logs = run_ms;
  for (double& value : logs) value = std::log(value);
  const auto [least, most] = std::minmax_element(run_ms.begin(), run_ms.end());
  std::printf("%s\nMODEL_LOAD   takes %.3f ms\nPREPARE      takes %.3f ms\n", kRule, load_ms,
              prepare_ms);
  std::printf("EXECUTE      takes %.3f ms\n- MEAN     :  %.3f ms\n", Mean(run_ms), Mean(run_ms));
  std::printf("- MAX      :  %.3f ms\n- MIN      :  %.3f ms\n", *most, *least);
  std::printf("- GEOMEAN  :  %.3f ms\n%s\n", std::exp(Mean(logs)), kRule);
}

void Report::PrintMemory() const {
  constexpr const char* kPhases[] = {"MODEL_LOAD", "PREPARE", "EXECUTE", "PEAK"};
  for (size_t kind = 0; kind < std::size(kMemoryKinds); ++kind) {
    std::puts(kMemoryKinds[kind]);
    for (size_t phase = 0; phase < std::size(kPhases); ++phase) {
      std::printf("- %-12s takes %ld kb\n", kPhases[phase], Phases(*this, kind)[phase]);
    }
    std::puts(kRule);
  }
  const long before = at_start[kHighWaterMark];
  const long after = after_run[kHighWaterMark];
  std::printf(
      "Used Peak Memory : %ld kb\n- HWM after run  : %ld kb\n- HWM before init: %ld kb\n%s\n",
      after - before, after, before, kRule);
}

std::string Report::Csv(const std::string& model, const std::string& backend) const {
  const auto [least, most] = std::minmax_element(run_ms.begin(), run_ms.end());
  std::string header =
      "Model,Backend,ModelLoad_Time,Prepare_Time,Execute_Time_Min,Execute_Time_Max,Execute_Time_"
      "Mean";
  std::string row = Format("{},{},{:.3f},{:.3f},{:.3f},{:.3f},{:.3f}", CsvField(model),
                           CsvField(backend), load_ms, prepare_ms, *least, *most, Mean(run_ms));
  for (size_t kind = 0; kind < std::size(kMemoryKinds); ++kind) {
    header += Format(",ModelLoad_{0},Prepare_{0},Execute_{0},Peak_{0}", kMemoryKinds[kind]);
    row += "," + Join(Phases(*this, kind), ",");
  }
  return Format("{}\n{}\n", header, row);
}

}  // namespace circlet::onert_run
