#pragma once

#include <array>
#include <string>
#include <vector>

namespace circlet::onert_run {

using Memory = std::array<long, 3>;  // RSS, HWM and PSS in kB.

Memory MemoryInUse();

// ONE's report, in the form that its scripts read.
struct Report {
  double load_ms = 0;
  double prepare_ms = 0;
  std::vector<double> run_ms;
  Memory at_start{}, after_load{}, after_prepare{}, after_run{};

  void PrintTimes() const;
  void PrintMemory() const;
  std::string Csv(const std::string& model, const std::string& backend) const;
};

}  // namespace circlet::onert_run
