// NHWC images of bytes, and windows that slide over them.
#pragma once

#include <algorithm>
#include <cstdint>

#include "backends/cpu/machine/index.h"
#include "ops/nn/window.h"

namespace circlet::cpu {

struct Slide : WindowAxis {
  // How many elements, padding included, lie under `outputs` consecutive windows.
  Index Span(Index outputs) const { return (outputs - 1) * stride + extent(); }
  bool padded() const { return pad_before > 0 || Span(output) > input; }
  bool identity() const { return size == 1 && stride == 1 && pad_before == 0 && output == input; }

  // The positions under the windows of `outputs`, padding included.
  Interval Under(Interval outputs) const {
    return {Position(outputs.begin, 0), Position(outputs.begin, 0) + Span(outputs.size())};
  }
  // The input elements under the windows of `outputs`.
  Interval Inputs(Interval outputs) const {
    const auto [begin, end] = Under(outputs);
    return {std::clamp<Index>(begin, 0, input), std::clamp<Index>(end, 0, input)};
  }
};

struct ImageWindow {
  Slide y;
  Slide x;
  Index channels = 1;  // That one window takes.

  bool pointwise() const { return y.identity() && x.identity(); }

  // Over the channels of one group.
  static ImageWindow Of(const WindowGeometry& geometry) {
    return {{geometry.height}, {geometry.width}, geometry.input_channels / geometry.groups};
  }
  // Rows of a matrix, as an image one pixel wide.
  static ImageWindow OfMatrix(Index rows, Index depth) {
    return {{WindowAxis{.input = rows, .output = rows}}, {}, depth};
  }
};

// Consecutive rows of an image, from row `first` on.
struct InputRows {
  const uint8_t* data;
  Index first = 0;
};

}  // namespace circlet::cpu
