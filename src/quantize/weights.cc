#include "quantize/weights.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <utility>

#include "base/error.h"
#include "base/half.h"
#include "ops/nn/weights.h"
#include "quantize/ranges.h"
#include "transform/weighted.h"

namespace circlet {
namespace {

using enum DataType;

// As many partial sums as let the compiler use vectors, which it may not do for a single one.
constexpr size_t kLanes = 8;

template <typename Term>
float SumOver(size_t count, const Term& term) {
  float sums[kLanes] = {};
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    for (size_t lane = 0; lane < kLanes; ++lane) sums[lane] += term(i + lane);
  }
  float sum = 0;
  for (; i < count; ++i) sum += term(i);
  for (const float part : sums) sum += part;
  return sum;
}

// To nearest, for magnitudes below 2^22. Unlike std::nearbyint it needs no SSE4.1 to be quick.
float Rounded(float value) {
  constexpr float kShift = 0x1.8p23f;
  return value + kShift - kShift;
}

Range<float> StepsOf(DataType type) {
  if (type == kInt4) return {-8, 7};
  if (type == kUint8) return {0, 255};
  return type == kInt8 ? Range<float>{-127, 127} : Range<float>{-32767, 32767};
}

// Quantizes one channel at a time.
class ChannelQuantizer {
 public:
  ChannelQuantizer(const WeightFormat& format, size_t size, size_t taps)
      : format_(format), steps_(StepsOf(format.type)), taps_(taps), codes_(size), errors_(size) {}

  // Returns the scale and the zero point.
  std::pair<float, int32_t> Quantize(std::span<const float> values, float least_scale) {
    const Range<float> range = FiniteRange(values);
    const float energy = SumOver(values.size(), [&](size_t i) { return values[i] * values[i]; });
    RequireSupported(std::isfinite(energy), "it holds a value that is infinite, NaN or too large");
    float scale = std::max(-range.min, range.max) / steps_.max;
    if (format_.type == kUint8) scale = std::max((range.max - range.min) / steps_.max, 1e-5f);
    scale = std::max({scale, least_scale, 1e-8f});
    if (format_.refine && format_.type == kInt4) scale = ClippedScale(values, scale);
    const float zero_point = format_.type == kUint8 ? std::round(-range.min / scale) : 0;
    const float inverse = 1 / scale;
    const auto [lowest, highest] = steps_;
    for (size_t i = 0; i < values.size(); ++i) {
      const float exact = values[i] * inverse + zero_point;
      const float code = format_.refine ? Rounded(exact) : std::round(exact);
      codes_[i] = std::min(std::max(code, lowest), highest);
      errors_[i] = codes_[i] - exact;
    }
    if (format_.refine) taps_ > 1 ? BalanceKernels() : BalanceRow();
    noise_ += double{scale} * scale *
              SumOver(values.size(), [&](size_t i) { return errors_[i] * errors_[i]; });
    signal_ += energy;
    return {scale, static_cast<int32_t>(zero_point)};
  }

  const std::vector<float>& codes() const { return codes_; }
  double loss() const { return signal_ == 0 ? 0 : std::sqrt(noise_ / signal_); }

 private:
  // Tries ever smaller scales until the error rises.
  float ClippedScale(std::span<const float> values, float widest) const {
    constexpr float kShrink = 0.88f;
    // Large weights matter more than their squared error says, and clipping only shrinks them.
    constexpr float kClippingWeight = 2;
    const auto [lowest, highest] = steps_;
    const auto error_of = [&, lowest = lowest, highest = highest](float scale) {
      const float inverse = 1 / scale;
      return scale * scale * SumOver(values.size(), [&](size_t i) {
               const float exact = values[i] * inverse;
               const float within = std::min(std::max(exact, lowest), highest);
               const float rounding = Rounded(within) - within;
               return rounding * rounding + kClippingWeight * (exact - within) * (exact - within);
             });
    };
    float scale = widest;
    for (float least = error_of(scale);; scale *= kShrink) {
      const float error = error_of(scale * kShrink);
      if (!(error < least)) return scale;
      least = error;
    }
  }

  // Whether code i may take a step against an error of this sign.
  bool CanStep(size_t i, float sign) const {
    return codes_[i] - sign >= steps_.min && codes_[i] - sign <= steps_.max;
  }

  void Step(size_t i, float sign) {
    codes_[i] -= sign;
    errors_[i] -= sign;
  }

  // Neighbouring pixels are alike, so a kernel's errors act through their sum. The weights that
  // were nearest to a tie are rounded the other way until that is within half a step (SQuant).
  void BalanceKernels() {
    const size_t channels = codes_.size() / taps_;
    for (size_t channel = 0; channel < channels; ++channel) {
      float sum = 0;
      for (size_t i = channel; i < codes_.size(); i += channels) sum += errors_[i];
      const float sign = std::copysign(1.0f, sum);
      for (float left = sum * sign; left > 0.5f; --left) {
        size_t best = channel;
        float largest = 0;
        for (size_t i = channel; i < codes_.size(); i += channels) {
          // A clipped weight has an error of over half a step, and nowhere to go.
          const float error = errors_[i] * sign > 0.5f ? 0 : errors_[i] * sign;
          best = error > largest ? i : best;
          largest = std::max(largest, error);
        }
        if (largest == 0 || !CanStep(best, sign)) break;
        Step(best, sign);
      }
    }
  }

  // The same for a row, whose inputs share a mean if they come from a ReLU.
  void BalanceRow() {
    constexpr float kNearTie = 0.4f;
    const float sum = SumOver(errors_.size(), [&](size_t i) { return errors_[i]; });
    const float sign = std::copysign(1.0f, sum);
    candidates_.clear();
    for (size_t i = 0; i < errors_.size(); ++i) {
      const float error = errors_[i] * sign;
      if (error > kNearTie && CanStep(i, sign)) candidates_.emplace_back(error, i);
    }
    const auto count = std::min<ptrdiff_t>(std::lround(sum * sign), std::ssize(candidates_));
    std::ranges::nth_element(candidates_, candidates_.begin() + count, std::greater());
    for (ptrdiff_t i = 0; i < count; ++i) Step(candidates_[i].second, sign);
  }

  const WeightFormat format_;
  const Range<float> steps_;
  const size_t taps_;
  std::vector<float> codes_;
  std::vector<float> errors_;  // In steps.
  std::vector<std::pair<float, size_t>> candidates_;
  double noise_ = 0;
  double signal_ = 0;
};

void Store(DataType type, std::span<const float> codes, size_t first, size_t stride,
           std::byte* to) {
  if (type == kInt16) {
    auto* words = reinterpret_cast<int16_t*>(to) + first;
    for (size_t i = 0; i < codes.size(); ++i) words[i * stride] = static_cast<int16_t>(codes[i]);
    return;
  }
  for (size_t i = 0, at = first; i < codes.size(); ++i, at += stride) {
    const auto code = static_cast<int>(codes[i]);
    if (type == kInt4) {
      to[at / 2] |= static_cast<std::byte>((code & 15) << (at % 2 * 4));
    } else {
      to[at] = static_cast<std::byte>(code);
    }
  }
}

}  // namespace

QuantizedWeights QuantizeWeights(const Tensor& weights, const WeightFormat& format,
                                 std::span<const float> least_scales) {
  const Shape& shape = weights.type.shape;
  const std::span<const float> values = FloatsOf(weights);
  const size_t channels = format.axis < 0 ? 1 : shape[format.axis];
  const size_t size = values.size() / channels;
  const bool interleaved = format.axis > 0;
  AlignedBytes bytes = AlignedBytes::Zeroed(ByteSize(format.type, shape.elements()));
  Quantization quantization{.axis = channels > 1 ? format.axis : 0};
  ChannelQuantizer quantizer(format, size, shape.rank() == 4 ? shape[1] * shape[2] : 1);
  std::vector<float> gathered(interleaved ? size : 0);
  for (size_t channel = 0; channel < channels; ++channel) {
    for (size_t i = 0; i < gathered.size(); ++i) gathered[i] = values[i * channels + channel];
    const auto [scale, zero_point] =
        quantizer.Quantize(interleaved ? gathered : values.subspan(channel * size, size),
                           least_scales.empty() ? 0 : least_scales[channel]);
    quantization.scales.push_back(scale);
    quantization.zero_points.push_back(zero_point);
    Store(format.type, quantizer.codes(), interleaved ? channel : channel * size,
          interleaved ? channels : 1, bytes.data());
  }
  return {{format.type, shape, std::make_shared<const Quantization>(std::move(quantization))},
          std::make_shared<const AlignedBytes>(std::move(bytes)),
          quantizer.loss()};
}

QuantizedWeights NarrowWeights(const Tensor& weights) {
  const std::span<const float> values = FloatsOf(weights);
  AlignedBytes bytes(values.size() * sizeof(uint16_t));
  auto* halves = reinterpret_cast<uint16_t*>(bytes.data());
  double noise = 0;
  double signal = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    halves[i] = FloatToHalf(values[i]);
    if (!std::isfinite(values[i])) continue;
    const double error = HalfToFloat(halves[i]) - values[i];
    noise += error * error;
    signal += double{values[i]} * values[i];
  }
  return {{kFloat16, weights.type.shape},
          std::make_shared<const AlignedBytes>(std::move(bytes)),
          signal == 0 ? 0 : std::sqrt(noise / signal)};
}

std::vector<float> MeanShift(const Tensor& weights, const QuantizedWeights& quantized,
                             int channel_axis, std::span<const float> input_means) {
  const Shape& shape = weights.type.shape;
  const auto depth = static_cast<size_t>(shape.back());
  const size_t rows = shape.elements() / depth;
  std::vector<float> shifts(shape[channel_axis]);
  const bool depthwise = channel_axis != 0;
  if (input_means.empty() ||
      (depthwise ? depth % input_means.size() != 0 : depth != input_means.size())) {
    return shifts;
  }
  std::vector<float> decoded(depth);
  for (size_t row = 0; row < rows; ++row) {
    DecodeWeights(quantized.type, quantized.bytes->data(), static_cast<int64_t>(row * depth),
                  decoded);
    const float* exact = FloatsOf(weights).data() + row * depth;
    for (size_t i = 0; depthwise && i < depth; ++i) {
      shifts[i] += (decoded[i] - exact[i]) * input_means[i / (depth / input_means.size())];
    }
    if (depthwise) continue;
    shifts[row / (rows / shifts.size())] +=
        SumOver(depth, [&](size_t i) { return (decoded[i] - exact[i]) * input_means[i]; });
  }
  return shifts;
}

}  // namespace circlet
