#include "llm/network/rope.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.h"

namespace circlet::llm {
namespace {

constexpr int64_t kMaxDims = 4096;
constexpr double kTurn = 2 * std::numbers::pi;

}  // namespace

Rope Rope::Plain(int64_t dims, double base) {
  Require(dims > 0 && dims <= kMaxDims && dims % 2 == 0,
          "it rotates {} values of a head, not an even number up to {}", dims, kMaxDims);
  Require(base > 1, "its rotary base {} is not above 1", base);
  Rope rope;
  for (int64_t i = 0; i < dims; i += 2) {
    rope.frequencies.push_back(std::pow(base, -static_cast<double>(i) / static_cast<double>(dims)));
  }
  return rope;
}

void Rope::ScaleLinearly(double factor) {
  for (double& frequency : frequencies) frequency /= factor;
}

void Rope::Divide(std::span<const float> divisors) {
  Require(divisors.size() == frequencies.size(), "it has {} rotary factors for {} pairs",
          divisors.size(), frequencies.size());
  for (size_t i = 0; i < divisors.size(); ++i) frequencies[i] /= divisors[i];
}

void Rope::ScaleAsLlama3(double factor, double original, double low, double high) {
  for (double& frequency : frequencies) {
    const double kept = std::clamp((original * frequency / kTurn - low) / (high - low), 0.0, 1.0);
    frequency *= kept + (1 - kept) / factor;
  }
}

void Rope::ScaleAsYarn(double factor, double original, double base, double fast, double slow) {
  const auto pairs = static_cast<double>(frequencies.size());
  // The pair that makes this many turns in the original context.
  const auto pair_of = [&](double turns) {
    return pairs * std::log(original / (kTurn * turns)) / std::log(base);
  };
  const double low = std::max(0.0, std::floor(pair_of(fast)));
  const double high = std::min(2 * pairs - 1, std::ceil(pair_of(slow)));
  for (double pair = 0; double& frequency : frequencies) {
    const double scaled = std::clamp((pair++ - low) / std::max(high - low, 1e-3), 0.0, 1.0);
    frequency *= 1 - scaled + scaled / factor;
  }
  if (factor > 1) magnitude = 1 + 0.1 * std::log(factor);
}

void Rope::Tabulate(int64_t first, std::span<float> cosines, std::span<float> sines) const {
  for (size_t i = 0; i < cosines.size(); ++i) {
    const size_t position = first + i / frequencies.size();
    const double angle = static_cast<double>(position) * frequencies[i % frequencies.size()];
    cosines[i] = static_cast<float>(magnitude * std::cos(angle));
    sines[i] = static_cast<float>(magnitude * std::sin(angle));
  }
}

}  // namespace circlet::llm
