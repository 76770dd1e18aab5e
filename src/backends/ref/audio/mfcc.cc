#include <algorithm>
#include <cmath>
#include <numbers>

#include "backends/ref/registry.h"
#include "ops/audio/spectrum.h"

namespace circlet::ref {
namespace {

// Keeps the logarithm of a silent band finite. TensorFlow's value.
constexpr double kEnergyFloor = 1e-12;

double Mel(double hertz) { return 1127 * std::log1p(hertz / 700); }

// Triangular filters whose peaks are evenly spaced in mels, each reaching its neighbours' peaks.
class MelFilters {
 public:
  MelFilters(const Mfcc& op, int64_t bins, int32_t sample_rate)
      : count_(op.filterbank_channel_count),
        bin_hertz_(0.5 * sample_rate / static_cast<double>(bins - 1)) {
    const double lower = std::trunc(op.lower_frequency_limit);
    const double upper = std::trunc(op.upper_frequency_limit);
    RequireValue(sample_rate > 0 && upper / bin_hertz_ < static_cast<double>(bins),
                 "a sample rate of {} Hz does not reach the upper limit of {} Hz", sample_rate,
                 upper);
    lowest_mel_ = Mel(lower);
    spacing_ = (Mel(upper) - lowest_mel_) / (static_cast<double>(count_) + 1);
    first_bin_ = static_cast<int64_t>(1.5 + lower / bin_hertz_);  // Never the constant term.
    last_bin_ = static_cast<int64_t>(upper / bin_hertz_);
  }

  // From squared magnitudes to each filter's sum of magnitudes.
  void Apply(const float* powers, double* sums) const {
    std::fill_n(sums, count_, 0.0);
    int64_t rising = 0;  // The filter whose peak is the next one above the bin.
    for (int64_t bin = first_bin_; bin <= last_bin_; ++bin) {
      const double mel = Mel(static_cast<double>(bin) * bin_hertz_);
      while (rising < count_ && Peak(rising) < mel) ++rising;
      const double magnitude = std::sqrt(double{powers[bin]});
      const double falling_share = magnitude * (Peak(rising) - mel) / spacing_;
      if (rising > 0) sums[rising - 1] += falling_share;
      if (rising < count_) sums[rising] += magnitude - falling_share;
    }
  }

 private:
  double Peak(int64_t filter) const {
    return lowest_mel_ + spacing_ * static_cast<double>(filter + 1);
  }

  int64_t count_;
  double bin_hertz_, lowest_mel_, spacing_;
  int64_t first_bin_, last_bin_;
};

// Coefficient k of the type-II discrete cosine transform.
double Dct(std::span<const double> values, int k) {
  const auto n = static_cast<double>(values.size());
  double sum = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    sum += values[i] * std::cos(std::numbers::pi / n * k * (static_cast<double>(i) + 0.5));
  }
  return sum * std::sqrt(2 / n);
}

void BuildMfcc(const Mfcc& op, const BoundNode& node, PlanBuilder& builder) {
  const int64_t frames = node.Input(0).shape.Product(0, 2);
  const int64_t bins = node.Input(0).shape[2];
  const Buffer input = builder.Read(node.Input(0));
  const Buffer rate = builder.Read(node.Input(1));
  const Buffer scratch = builder.Scratch(op.filterbank_channel_count * sizeof(double));
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=](StepContext& context) {
    const MelFilters filters(op, bins, *rate.data<int32_t>());
    const std::span bands(scratch.data<double>(), op.filterbank_channel_count);
    auto* result = output.data<float>();
    for (int64_t frame = 0; frame < frames; ++frame) {
      filters.Apply(input.data<float>() + frame * bins, bands.data());
      for (double& band : bands) band = std::log(std::max(band, kEnergyFloor));
      for (int k = 0; k < op.dct_coefficient_count; ++k) {
        context.CheckInterrupt();
        *result++ = static_cast<float>(Dct(bands, k));
      }
    }
  });
}

}  // namespace

void RegisterMfccKernels(KernelRegistry& registry) {
  registry.Add<Mfcc, BuildMfcc>(DataType::kFloat32);
}

}  // namespace circlet::ref
