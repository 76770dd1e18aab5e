#pragma once

// How a window slides over an NHWC image: the part that convolutions and pools have in common.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "graph/bound_node.h"

namespace circlet {

enum class Padding { kSame, kValid, kLast = kValid };

// The taps [begin, end) of a window. Empty if begin >= end.
struct Taps {
  int64_t begin;
  int64_t end;

  int64_t count() const { return std::max<int64_t>(end - begin, 0); }
};

// One spatial axis, with the padding worked out. The window's extent and the padding fit an int32.
// Tap k of output i reads input Position(i, k). In a transposed operator it is the other way round:
// tap k of input i adds to output Position(i, k).
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t size = 1;  // In taps; at least 1.
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;

  int64_t extent() const { return (size - 1) * dilation + 1; }
  int64_t Position(int64_t i, int64_t tap) const {
    return i * stride - pad_before + tap * dilation;
  }
  // The taps of window i whose Position is in [0, limit).
  Taps TapsWithin(int64_t i, int64_t limit) const {
    const int64_t origin = Position(i, 0);
    const auto taps_before = [&](int64_t position) {
      return std::clamp<int64_t>((position - origin + dilation - 1) / dilation, 0, size);
    };
    return {taps_before(0), taps_before(limit)};
  }
  // How far the last window of a forward operator reaches past the input.
  int64_t pad_after() const {
    return std::max<int64_t>(Position(output - 1, size - 1) + 1 - input, 0);
  }
};

struct WindowGeometry {
  int64_t batches = 0;
  int64_t input_channels = 0;
  int64_t output_channels = 0;
  // Divides both channel counts. For a depthwise convolution or a pool it is input_channels.
  int64_t groups = 1;
  WindowAxis height;
  WindowAxis width;

  Shape OutputShape() const { return {batches, height.output, width.output, output_channels}; }
};

struct Window {
  Padding padding = Padding::kSame;
  int32_t stride_h = 1;
  int32_t stride_w = 1;
  int32_t dilation_h = 1;
  int32_t dilation_w = 1;
  // Top, bottom, left, right. Unless empty, it replaces `padding`. No file format stores it.
  std::vector<int64_t> explicit_padding;

  void Fields(FieldList& field);
  void DilationFields(FieldList& field);

  // For a window of `height` x `width` taps over `input`, which has rank 4. Keeps the channels.
  WindowGeometry Slide(const Shape& input, int64_t height, int64_t width) const;
  // For the transposed operator that spreads `input` over `output`. Both have rank 4.
  WindowGeometry Spread(const Shape& input, const Shape& output, int64_t height,
                        int64_t width) const;
  // The output of a transposed operator that is not told its shape.
  Shape SpreadShape(const Shape& input, int64_t height, int64_t width, int64_t channels) const;
};

// Fills in `output` and `pad_before`. Throws if the window is malformed.
WindowAxis SlideAxis(WindowAxis axis, Padding padding);
// Fills in `pad_before` of a transposed operator's axis.
WindowAxis SpreadAxis(WindowAxis axis, Padding padding);

// Of any checked node that has a `Window window`.
WindowGeometry GeometryOf(const BoundNode& node);

}  // namespace circlet
