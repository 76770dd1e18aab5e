#pragma once

// Float weights to integers, with a scale for each output channel.

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "graph/graph.h"

namespace circlet {

struct WeightFormat {
  DataType type = DataType::kInt8;  // Symmetric int4, int8 or int16, or uint8 with zero points.
  int axis = 0;                     // Of the scales: the first or the last. -1 gives just one.
  // Rounds so that errors cancel where inputs are alike: over the taps of a convolution's kernel,
  // or else over a row. 4-bit channels are also clipped where that lowers their error.
  bool refine = false;

  auto operator<=>(const WeightFormat&) const = default;
};

struct QuantizedWeights {
  TensorType type;
  std::shared_ptr<const AlignedBytes> bytes;
  double loss = 0;  // The error's root mean square, as a share of the weights'.
};

// `least_scales`, unless empty, bounds each channel's scale from below. Throws if a weight is not
// finite.
QuantizedWeights QuantizeWeights(const Tensor& weights, const WeightFormat& format,
                                 std::span<const float> least_scales = {});

// Float16 weights. Their loss is infinite if one is too large.
QuantizedWeights NarrowWeights(const Tensor& weights);

// For each output channel, how far the quantized weights move its mean, given the mean of each
// input channel.
std::vector<float> MeanShift(const Tensor& weights, const QuantizedWeights& quantized,
                             int channel_axis, std::span<const float> input_means);

}  // namespace circlet
