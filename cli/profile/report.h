#pragma once

// What `profile` found, from which the table, the JSON, the trace and the page are made.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/timing.h"
#include "inspect/plan_report.h"
#include "profile/peak.h"

namespace circlet::cli {

// Its figures are for one run, over all the times that a loop calls it.
struct StepProfile {
  size_t plan;  // In ProfileReport::plans.
  size_t step;  // In that plan.
  std::string backend;
  std::string kernel;
  std::string name;  // Of its last node, or of the tensor that it moves.
  std::vector<NodeReport> nodes = {};
  int calls = 0;
  std::map<Operands, double> multiply_adds = {};
  double median_ms = 0;
  double min_ms = 0;
  double share_of_time = 0;
  std::optional<double> share_of_peak = {};

  double total_multiply_adds() const;
};

struct TraceEvent {
  size_t step;      // In ProfileReport::steps.
  double start_us;  // From the start of the run.
  double duration_us;
  int thread;
};

struct ProfileReport {
  std::string model;
  int threads = 1;
  Timings whole = {};  // Of runs that were not watched.
  size_t arena_bytes = 0;
  std::map<std::string, std::string> devices;  // By back end.
  std::map<std::pair<std::string, Operands>, std::optional<Peak>> peaks;
  std::vector<PlanReport> plans;   // Those that ran, each for the first shapes that it met.
  std::vector<StepProfile> steps;  // In the order in which they first ran.
  std::vector<TraceEvent> trace;   // Of the fastest run.
};

void PrintProfile(const ProfileReport& report);
void PrintProfileJson(const ProfileReport& report);
std::string TraceOf(const ProfileReport& report);  // Chrome's JSON, which Perfetto opens.
std::string PageOf(const ProfileReport& report);

}  // namespace circlet::cli
