// The last step of requantization: from scaled results to stored bytes.
#pragma once

#include "backends/cpu/kernels/intrinsics.h"

CIRCLET_SIMD_BEGIN

// Clamps results to a range and adds its zero point.
template <bool kRectified>
class Narrowing {
 public:
  HWY_INLINE explicit Narrowing(const ByteRange& range)
      : above_min_(hn::Set(kI16, static_cast<int16_t>(range.zero_point - range.min))),
        span_(hn::Set(kU8, static_cast<uint8_t>(range.max - range.min))),
        min_(hn::Set(kU8, static_cast<uint8_t>(range.min))) {}

  // In each block, the bytes of that block of each argument.
  HWY_INLINE VU8 Blocks(VI16 low, VI16 high) const {
    if constexpr (!kRectified) {
      low = hn::SaturatedAdd(low, above_min_);
      high = hn::SaturatedAdd(high, above_min_);
    }
    return hn::Min(PackBytes(low, high), span_) + min_;
  }
  HWY_INLINE VU8 Blocks(const VI32 (&v)[4]) const {
    return Blocks(PackWords(v[0], v[1]), PackWords(v[2], v[3]));
  }

 private:
  VI16 above_min_;
  VU8 span_, min_;
};

CIRCLET_SIMD_END
