#include "ops/audio/spectrum.h"

#include <bit>
#include <cmath>

#include "ops/tensor/moved.h"

namespace circlet {
namespace {

// One transform, which a deadline cannot stop, then takes a fraction of a second.
constexpr int64_t kMaxFftLength = 1 << 22;

void RequireFftLength(int64_t length) {
  Require(length > 0 && std::has_single_bit(static_cast<uint64_t>(length)),
          "FFT length {} is not a power of two", length);
  RequireSupported(length <= kMaxFftLength, "FFT length {} is over the limit of {}", length,
                   kMaxFftLength);
}

}  // namespace

Shapes Rfft2D::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  const Operand& input = node.Input(0, DataType::kFloat32);
  node.Output(0, DataType::kComplex64);
  Require(input.rank() >= 2, "input 0 is {}; expected rank 2 or more", input);
  const std::vector<int64_t> lengths = IntsOfCount(node, 1, 2, "FFT length");
  for (const int64_t length : lengths) RequireFftLength(length);
  return Joined(Axes(input.shape, 0, input.rank() - 2), {lengths[0], lengths[1] / 2 + 1});
}

void AudioSpectrogram::Fields(FieldList& field) {
  field("window_size", window_size);
  field("stride", stride);
  field("magnitude_squared", magnitude_squared);
}

int64_t AudioSpectrogram::FftLength() const {
  return std::bit_ceil(static_cast<uint32_t>(window_size));
}

Shapes AudioSpectrogram::Infer(const BoundNode& node) const {
  node.RequireCounts(1, 1);
  const auto [samples, channels] = node.Input(0, DataType::kFloat32, 2).Dims<2>();
  node.Output(0, DataType::kFloat32);
  Require(window_size >= 2 && stride >= 1,
          "window_size is {} and stride {}; expected at least 2 and 1", window_size, stride);
  RequireFftLength(FftLength());
  const int64_t frames = samples < window_size ? 0 : (samples - window_size) / stride + 1;
  return Shape{channels, frames, FftLength() / 2 + 1};
}

void Mfcc::Fields(FieldList& field) {
  field("upper_frequency_limit", upper_frequency_limit);
  field("lower_frequency_limit", lower_frequency_limit);
  field("filterbank_channel_count", filterbank_channel_count);
  field("dct_coefficient_count", dct_coefficient_count);
}

Shapes Mfcc::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  const Operand& input = node.Input(0, DataType::kFloat32, 3);
  const Operand& rate = node.Input(1, DataType::kInt32);
  node.Output(0, DataType::kFloat32);
  Require(input.shape[2] >= 2, "input 0 is {}; expected 2 or more frequency bins", input);
  Require(rate.elements() == 1, "the sample rate is {}; expected one value", rate);
  Require(lower_frequency_limit >= 0 && std::isfinite(upper_frequency_limit) &&
              std::trunc(lower_frequency_limit) < std::trunc(upper_frequency_limit),
          "{} to {} Hz is not a band of frequencies", lower_frequency_limit, upper_frequency_limit);
  Require(dct_coefficient_count > 0 && dct_coefficient_count <= filterbank_channel_count,
          "{} filters cannot give {} coefficients", filterbank_channel_count,
          dct_coefficient_count);
  return input.shape.With(2, dct_coefficient_count);
}

}  // namespace circlet
