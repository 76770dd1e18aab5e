#pragma once

// What `profile` found, from which the table, the JSON and the page are made.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "circlet/profile.h"
#include "common/timing.h"

namespace circlet::cli {

// Its figures are for one run.
struct TimedStep : StepProfile {
  double median_ms = 0;
  double min_ms = 0;
  double share_of_time = 0;
  std::optional<double> share_of_peak = {};
};

struct OperatorTotal {
  std::string operators;
  std::string backend;
  int steps = 0;
  double ms = 0;
};

struct ProfileReport {
  std::string model;
  int threads = 1;
  Timings whole = {};  // Of runs that were not watched.
  size_t arena_bytes = 0;
  std::map<std::string, std::string> devices;  // By back end.
  std::map<std::pair<std::string, ProductTypes>, std::optional<PeakRate>> peaks;
  std::vector<PlanReport> plans;
  std::vector<TimedStep> steps;
  std::vector<OperatorTotal> operators;  // The slowest first.
  std::map<std::string, double> backend_ms;
  double outside_steps_ms = 0;  // What a whole run takes beyond its steps.

  // Of a whole run: the steps, and the time outside them.
  double ShareOfRun(double ms) const;
};

std::string NameOf(ProductTypes types);  // "int8", "float32 x int8"

void PrintProfile(const ProfileReport& report);
void PrintProfileJson(const ProfileReport& report);
std::string PageOf(const ProfileReport& report);

}  // namespace circlet::cli
