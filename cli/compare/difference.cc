#include "compare/difference.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace circlet::cli {

namespace {

// Exact where Real would round the integers themselves.
Real Distance(const Array& first, const Array& second, int64_t index) {
  const auto distance = [](auto a, auto b) {
    if (std::cmp_less(a, 0) != std::cmp_less(b, 0))
      return std::abs(static_cast<Real>(a) - static_cast<Real>(b));
    const auto [low, high] = std::minmax({static_cast<uint64_t>(a), static_cast<uint64_t>(b)});
    return static_cast<Real>(high - low);
  };
  return std::visit(distance, WholeValue(first, index), WholeValue(second, index));
}

}  // namespace

Difference DifferenceOf(const Array& expected, const TensorInfo& expected_info, const Array& actual,
                        const TensorInfo& actual_info) {
  const std::vector<Real> baseline = RealValues(expected, expected_info);
  const std::vector<Real> candidate = RealValues(actual, actual_info);
  const bool whole = IsWhole(expected, expected_info) && IsWhole(actual, actual_info);
  Difference difference;
  Real signal = 0;
  Real noise = 0;
  for (size_t i = 0; i < baseline.size(); ++i) {
    const Real a = baseline[i];
    const Real b = candidate[i];
    if (std::isfinite(a)) signal += a * a;
    if (!whole && (a == b || (std::isnan(a) && std::isnan(b)))) continue;
    const Real apart =
        whole ? Distance(expected, actual, static_cast<int64_t>(i)) : std::abs(a - b);
    if (apart == 0) continue;
    const Real error = std::isnan(apart) ? INFINITY : apart;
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
