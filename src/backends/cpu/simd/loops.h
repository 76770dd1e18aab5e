// Loops over an array, a vector's worth at a time. Each calls `step(offset, count)`, where `count`
// is a constant for all calls but one.
#pragma once

#include <algorithm>

#include "backends/cpu/machine/index.h"
#include "backends/cpu/simd/target.h"

CIRCLET_SIMD_BEGIN

// The last step may be short.
template <size_t kStep, typename Step>
HWY_INLINE void ForEachVector(size_t count, const Step& step) {
  size_t i = 0;
  for (; i + kStep <= count; i += kStep) step(i, kStep);
  if (i < count) step(i, count - i);
}

// The last step may overlap the one before, so only a first step is ever short.
template <Index kStep, typename Step>
HWY_INLINE void CoverChannels(Index channels, const Step& step) {
  if (channels < kStep) return step(0, channels);
  for (Index c = 0; c < channels; c += kStep) step(std::min(c, channels - kStep), kStep);
}

CIRCLET_SIMD_END
