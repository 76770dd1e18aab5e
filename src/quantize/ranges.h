#pragma once

// What calibration learns of a tensor, and the range that follows from it.

#include <cstdint>
#include <span>
#include <vector>

#include "ops/fixed_point.h"

namespace circlet {

// The least range that holds 0 and every finite value.
Range<float> FiniteRange(std::span<const float> values);

// The values that a tensor takes over the samples.
class Distribution {
 public:
  // One sample's values, whose last axis has `channels`.
  void Add(std::span<const float> values, int64_t channels);

  bool empty() const { return extremes_.empty(); }
  bool finite() const;

  // Holds all values, except those of a few samples that lie far outside all the others.
  Range<float> FullRange() const;
  // The part of that which, cut into `steps`, gives the least squared error.
  Range<float> BestRange(int steps) const;

  float MedianMagnitude() const;  // Of the values that are not 0.
  // The mean of each channel, over the samples within FullRange. Empty if their number varied.
  std::vector<float> ChannelMeans() const;

 private:
  // By a float's top bits, so one pass serves whatever the range is. Bins are 3% wide at most.
  std::vector<uint64_t> counts_;
  std::vector<Range<float>> extremes_;  // Of each sample.
  // Samples are summed by their extreme's exponent, so that outliers can still be left out.
  struct Sums {
    int exponent;
    int64_t rows = 0;
    std::vector<double> channels = {};
  };
  std::vector<Sums> sums_;
  bool channels_vary_ = false;
};

}  // namespace circlet
