#pragma once

// Rotary positions: pair i of a head's values turns by position * frequencies[i].

#include <cstdint>
#include <span>
#include <vector>

namespace circlet::llm {

struct Rope {
  std::vector<double> frequencies;
  double magnitude = 1;  // Of the cosines and sines.

  // Unscaled, for `dims` rotated values.
  static Rope Plain(int64_t dims, double base);

  // The ways to stretch a model beyond the `original` context that it was trained on.
  void ScaleLinearly(double factor);
  void Divide(std::span<const float> divisors);
  void ScaleAsLlama3(double factor, double original, double low, double high);
  void ScaleAsYarn(double factor, double original, double base, double fast, double slow);

  // Writes rows for consecutive positions from `first` on.
  void Tabulate(int64_t first, std::span<float> cosines, std::span<float> sines) const;
};

}  // namespace circlet::llm
