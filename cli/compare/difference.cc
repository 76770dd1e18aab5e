#include "compare/difference.h"

#include <cmath>

namespace circlet::cli {

Difference DifferenceOf(std::span<const double> baseline, std::span<const double> candidate) {
  Difference difference;
  // Long, so that no square overflows or vanishes.
  long double signal = 0;
  long double noise = 0;
  for (size_t i = 0; i < baseline.size(); ++i) {
    const double a = baseline[i];
    const double b = candidate[i];
    if (std::isfinite(a)) signal += static_cast<long double>(a) * a;
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    const double error = std::isnan(a - b) ? INFINITY : std::abs(a - b);
    noise += static_cast<long double>(error) * error;
    ++difference.differing;
    if (error <= difference.max_error) continue;
    difference.max_error = error;
    difference.worst = static_cast<int64_t>(i);
    difference.baseline = a;
    difference.candidate = b;
  }
  if (difference.differing == 0) return difference;
  difference.relative_error =
      signal == 0 ? INFINITY : static_cast<double>(std::sqrt(noise / signal));
  return difference;
}

}  // namespace circlet::cli
