// NHWC images of bytes, and windows that slide over them.
#pragma once

#include <algorithm>
#include <cstdint>

#include "backends/cpu/index.h"

namespace circlet::cpu {

// How a window moves along one axis. The default is an axis of one element.
struct Slide {
  Index input = 1;
  Index output = 1;
  Index taps = 1;
  Index stride = 1;
  Index dilation = 1;
  Index pad = 0;  // Before the first element.

  constexpr Index extent() const { return (taps - 1) * dilation + 1; }
  // How many elements, padding included, lie under `outputs` consecutive windows.
  constexpr Index Span(Index outputs) const { return (outputs - 1) * stride + extent(); }
  constexpr bool padded() const { return pad > 0 || Span(output) > input; }
  constexpr bool identity() const { return taps == 1 && stride == 1 && !padded(); }

  // The input elements under the windows of `outputs`.
  constexpr Interval Inputs(Interval outputs) const {
    const Index begin = outputs.begin * stride - pad;
    return {std::clamp<Index>(begin, 0, input),
            std::clamp<Index>(begin + Span(outputs.size()), 0, input)};
  }
};

struct ImageWindow {
  Slide y;
  Slide x;
  Index channels = 1;  // Of the input.

  constexpr bool pointwise() const { return y.identity() && x.identity(); }
  // Rows of a matrix, as an image one pixel wide.
  static constexpr ImageWindow OfMatrix(Index rows, Index depth) {
    return {.y = {.input = rows, .output = rows}, .x = {}, .channels = depth};
  }
};

// Consecutive rows of an image, from row `first` on.
struct InputRows {
  const uint8_t* data;
  Index first = 0;
};

// How to read a tensor's bytes.
struct ByteFormat {
  bool is_signed;
  int zero_point;

  constexpr uint8_t zero_byte() const { return static_cast<uint8_t>(zero_point); }
  constexpr int Centered(uint8_t byte) const {
    return (is_signed ? static_cast<int8_t>(byte) : byte) - zero_point;
  }
  // The format of the same real values once each byte's top bit is inverted.
  constexpr ByteFormat Flipped() const {
    return {!is_signed, zero_point + (is_signed ? 128 : -128)};
  }
};

}  // namespace circlet::cpu
