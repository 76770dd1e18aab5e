#include "quantize/ranges.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <utility>

namespace circlet {
namespace {

constexpr int kDroppedBits = 18;  // Which leaves the sign, the exponent and 5 more.
constexpr uint32_t kBins = 1u << (32 - kDroppedBits);
constexpr uint32_t kNegativeBins = kBins / 2;
constexpr uint32_t kInfinityBits = 0x7f800000;

float CenterOf(uint32_t bin) {
  return std::bit_cast<float>(bin << kDroppedBits | 1u << (kDroppedBits - 1));
}

float Magnitude(Range<float> range) { return std::max(-range.min, range.max); }

}  // namespace

// Floats of one sign are ordered as their bits are, and loops over integers are vectorized.
Range<float> FiniteRange(std::span<const float> values) {
  int32_t positive = 0;
  int32_t negative = 0;
  for (const float value : values) {
    const auto bits = std::bit_cast<int32_t>(value);
    const int32_t magnitude = bits & INT32_MAX;
    const int32_t finite = magnitude & -int32_t{magnitude < static_cast<int32_t>(kInfinityBits)};
    positive = std::max(positive, finite & ~(bits >> 31));
    negative = std::max(negative, finite & (bits >> 31));
  }
  return {-std::bit_cast<float>(negative), std::bit_cast<float>(positive)};
}

void Distribution::Add(std::span<const float> values, int64_t channels) {
  if (values.empty()) return;
  counts_.resize(kBins);
  for (const float value : values) ++counts_[std::bit_cast<uint32_t>(value) >> kDroppedBits];
  extremes_.push_back(FiniteRange(values));

  channels_vary_ |= !sums_.empty() && std::ssize(sums_[0].channels) != channels;
  if (channels_vary_) return;
  const int exponent = std::ilogb(Magnitude(extremes_.back()));
  auto sums = std::ranges::find(sums_, exponent, &Sums::exponent);
  if (sums == sums_.end()) sums = sums_.insert(sums, {exponent, 0, std::vector<double>(channels)});
  for (size_t row = 0; row < values.size(); row += channels, ++sums->rows) {
    for (int64_t i = 0; i < channels; ++i) sums->channels[i] += values[row + i];
  }
}

bool Distribution::finite() const {
  for (uint32_t bin = kInfinityBits >> kDroppedBits; !empty() && bin < kNegativeBins; ++bin) {
    if (counts_[bin] + counts_[kNegativeBins + bin] != 0) return false;
  }
  return true;
}

Range<float> Distribution::FullRange() const {
  // An outlier is among the largest tenth of the samples, and this many times the rest.
  constexpr float kFence = 4;
  constexpr size_t kFewestSamples = 5;
  std::vector<float> magnitudes(extremes_.size());
  std::ranges::transform(extremes_, magnitudes.begin(), Magnitude);
  std::ranges::sort(magnitudes, std::greater());
  const size_t count = magnitudes.size();
  const float usual = count < kFewestSamples ? 0 : magnitudes[(count + 9) / 10];
  Range<float> range = {0, 0};
  for (const Range<float> sample : extremes_) {
    if (usual > 0 && Magnitude(sample) > kFence * usual) continue;
    range = {std::min(range.min, sample.min), std::max(range.max, sample.max)};
  }
  return range;
}

Range<float> Distribution::BestRange(int steps) const {
  // Clipping errors all have one sign and hit the strongest features, and new data will have larger
  // values than the samples. So they count for more than rounding errors.
  constexpr double kClippingWeight = 8;
  constexpr float kShrink = 0.97f;
  const Range<float> full = FullRange();
  std::vector<std::pair<float, double>> bins;
  double total = 0;
  for (uint32_t bin = 1; bin < counts_.size(); ++bin) {
    const float center = CenterOf(bin);
    if (counts_[bin] == 0 || bin == kNegativeBins || !std::isfinite(center)) continue;
    if (std::abs(center) * kShrink > Magnitude(full)) continue;
    total += bins.emplace_back(full.Clamp(center), static_cast<double>(counts_[bin])).second;
  }
  const auto error_of = [&](Range<float> range) {
    const double step = (double{range.max} - range.min) / steps;
    double error = total * step * step / 12;
    for (const auto& [value, count] : bins) {
      const double clipped = value - range.Clamp(value);
      error += kClippingWeight * count * clipped * clipped;
    }
    return error;
  };
  Range<float> best = full;
  double least = error_of(best);
  for (bool improved = true; improved;) {
    improved = false;
    for (const Range<float> trial :
         {Range<float>{best.min * kShrink, best.max}, Range<float>{best.min, best.max * kShrink}}) {
      const double error = error_of(trial);
      if (error >= least) continue;
      best = trial;
      least = error;
      improved = true;
    }
  }
  return best;
}

float Distribution::MedianMagnitude() const {
  if (empty()) return 0;
  const auto count_of = [&](uint32_t bin) { return counts_[bin] + counts_[kNegativeBins + bin]; };
  uint64_t total = 0;
  for (uint32_t bin = 1; bin < kNegativeBins; ++bin) total += count_of(bin);
  uint64_t below = 0;
  for (uint32_t bin = 1; total != 0; ++bin) {
    below += count_of(bin);
    if (2 * below >= total) return CenterOf(bin);
  }
  return 0;
}

std::vector<float> Distribution::ChannelMeans() const {
  if (empty() || channels_vary_ || !finite()) return {};
  const int largest = std::ilogb(Magnitude(FullRange()));
  std::vector<double> totals(sums_[0].channels.size());
  int64_t rows = 0;
  for (const Sums& sums : sums_) {
    if (sums.exponent > largest) continue;
    rows += sums.rows;
    for (size_t i = 0; i < totals.size(); ++i) totals[i] += sums.channels[i];
  }
  for (double& total : totals) total /= static_cast<double>(rows);
  return {totals.begin(), totals.end()};
}

}  // namespace circlet
