#include "compare/difference.h"

#include <cmath>

namespace circlet::cli {

Difference DifferenceOf(std::span<const Real> baseline, std::span<const Real> candidate) {
  Difference difference;
  Real signal = 0;
  Real noise = 0;
  for (size_t i = 0; i < baseline.size(); ++i) {
    const Real a = baseline[i];
    const Real b = candidate[i];
    if (std::isfinite(a)) signal += a * a;
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    const Real error = std::isnan(a - b) ? INFINITY : std::abs(a - b);
    noise += error * error;
    ++difference.differing;
    if (static_cast<double>(error) <= difference.max_error) continue;
    difference.max_error = static_cast<double>(error);
    difference.worst = static_cast<int64_t>(i);
    difference.baseline = static_cast<double>(a);
    difference.candidate = static_cast<double>(b);
  }
  if (difference.differing == 0) return difference;
  difference.relative_error =
      signal == 0 ? INFINITY : static_cast<double>(std::sqrt(noise / signal));
  return difference;
}

}  // namespace circlet::cli
