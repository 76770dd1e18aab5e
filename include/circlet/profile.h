#pragma once

// Where a run's time goes.

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "circlet/inspect.h"

namespace circlet {

// The types that a matrix product multiplies. A back end has a peak rate for each pair.
struct ProductTypes {
  DataType input = DataType::kFloat32;
  DataType weights = DataType::kFloat32;

  auto operator<=>(const ProductTypes&) const = default;
};

// Its counts are for the first interval in which it ran, over all the times that a loop called it.
struct StepProfile {
  size_t plan;  // In Profiler::plans().
  size_t step;  // In that plan.
  std::string backend;
  std::string kernel;
  std::string name;  // Of its last node, or of the tensor that it moves.
  // What it mostly does: the operators that multiply, joined by "+", or else its first.
  std::string operators = {};
  std::vector<NodeReport> nodes = {};
  int calls = 0;
  // By the plain definitions of convolutions, products and recurrences, padding included.
  std::map<ProductTypes, double> multiply_adds = {};
  size_t weight_bytes = 0;  // Of those operators' constants, as the model stores them.
};

struct StepEvent {
  size_t step;      // In Profiler::steps().
  double start_us;  // From the start of the interval.
  double duration_us;
  int thread;
};

// Watches a session's runs. Devices are waited for after every step, so that its time is its own.
// The session must outlive the profiler, and have no other.
class Profiler {
 public:
  explicit Profiler(Session& session);
  ~Profiler();

  // While it is off, runs cost what they do without it.
  void SetEnabled(bool enabled);
  // Forgets the times and events so far.
  void StartInterval();

  // Those that have run, each for the first shapes that it met.
  const std::vector<PlanReport>& plans() const;
  // In the order in which they first ran.
  const std::vector<StepProfile>& steps() const;
  // For each step, in this interval.
  const std::vector<double>& milliseconds() const;
  // The first 200,000 of this interval.
  const std::vector<StepEvent>& events() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

// Chrome's trace JSON, which Perfetto opens.
std::string TraceOf(const std::string& title, std::span<const StepProfile> steps,
                    std::span<const StepEvent> events);

// The best rate at which a back end was seen to multiply, on this machine.
struct PeakRate {
  double multiply_adds_per_ms = 0;
  std::string product = {};  // The one that reached it: "CONV_2D 512x512x512".
};

// Times square products of growing size, with the threads and back-end settings of `options`.
// Empty if the back end takes none of them.
std::optional<PeakRate> MeasurePeak(const std::string& backend, ProductTypes types,
                                    const CompileOptions& options);

}  // namespace circlet
