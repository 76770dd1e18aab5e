#include "backends/cpu/kernels/quantize.h"

#include <cmath>

#include "backends/cpu/kernels/intrinsics.h"

CIRCLET_SIMD_BEGIN

// As integers, the magnitudes of floats keep their order, and NaN lies above infinity. The largest
// signed integer is then the largest positive float, and the largest unsigned one the lowest float.
Range<float> RangeWithZero(const float* values, Index count) {
  constexpr int kWays = 2;
  const auto sign = hn::Set(kU32, 0x80000000u);
  VI32 highest[kWays] = {hn::Zero(kI32), hn::Zero(kI32)};
  hn::Vec<decltype(kU32)> lowest[kWays] = {sign, sign};
  const auto take = [&](int way, VF32 x) CIRCLET_INLINE_LAMBDA {
    highest[way] = hn::Max(highest[way], hn::BitCast(kI32, x));
    lowest[way] = hn::Max(lowest[way], hn::BitCast(kU32, x));
  };
  Index i = 0;
#pragma GCC unroll 2
  for (; i + kWays * kLanes <= count; i += kWays * kLanes) {
    take(0, hn::LoadU(kF32, values + i));
    take(1, hn::LoadU(kF32, values + i + kLanes));
  }
  for (; i < count; i += kLanes) take(0, LoadUpTo(kF32, values + i, count - i));
  const float max =
      hn::GetLane(hn::BitCast(kF32, hn::MaxOfLanes(kI32, hn::Max(highest[0], highest[1]))));
  const float min =
      hn::GetLane(hn::BitCast(kF32, hn::MaxOfLanes(kU32, hn::Max(lowest[0], lowest[1]))));
  if (!std::isfinite(min) || !std::isfinite(max)) return {0, INFINITY};
  return {min, max};
}

// The float just below one half, so that the addition never rounds up to the next integer.
HWY_INLINE VI32 RoundAway(VF32 x) {
  return TruncateToInt(x + hn::CopySignToAbs(Splat(0.49999997f), x));
}

void QuantizeValues(const float* values, Index count, float factor, int zero, uint8_t* bytes) {
  const VF32 factors = Splat(factor);
  const VI16 zeros = hn::Set(kI16, static_cast<int16_t>(zero));
  Index i = 0;
  for (; i + kVectorBytes <= count; i += kVectorBytes) {
    VI32 steps[4];
    CIRCLET_UNROLL for (int v = 0; v < 4; ++v) {
      steps[v] = RoundAway(hn::LoadU(kF32, values + i + v * kLanes) * factors);
    }
    const VU8 packed =
        PackBytes(PackWords(steps[0], steps[1]) + zeros, PackWords(steps[2], steps[3]) + zeros);
    hn::StoreU(JoinBlocks(packed), kU8, bytes + i);
  }
  const hn::FixedTag<uint8_t, kLanes> lane_bytes;
  for (; i < count; i += kLanes) {
    const VI32 steps = RoundAway(LoadUpTo(kF32, values + i, count - i) * factors);
    StoreUpTo(hn::DemoteTo(lane_bytes, steps + hn::Set(kI32, zero)), lane_bytes, bytes + i,
              count - i);
  }
}

void DequantizeBytes(const uint8_t* bytes, Index count, int zero, float scale, float* values) {
  for (Index i = 0; i < count; i += kLanes) {
    const VI32 steps = LoadBytesAsLanes(bytes + i, count - i) - hn::Set(kI32, zero);
    StoreUpTo(hn::ConvertTo(kF32, steps) * Splat(scale), kF32, values + i, count - i);
  }
}

constexpr hybrid::QuantizeKernels kKernels = {RangeWithZero, QuantizeValues, DequantizeBytes};

CIRCLET_SIMD_END
CIRCLET_EXPORT_KERNELS(hybrid::QuantizeKernels, kKernels)
