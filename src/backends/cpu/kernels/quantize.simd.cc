#include "backends/cpu/kernels/quantize.h"

#include <cmath>

#include "backends/cpu/kernels/intrinsics.h"
#include "backends/cpu/simd/registers.h"

CIRCLET_SIMD_BEGIN

// As integers, the magnitudes of floats keep their order, and NaN lies above infinity. The largest
// signed integer is then the largest positive float, and the largest unsigned one the lowest float.
Range<float> RangeWithZero(const hybrid::FloatRuns& runs) {
  const Index count = runs.count;
  constexpr int kWays = 2;
  const auto sign = hn::Set(kU32, 0x80000000u);
  VI32 highest[kWays] = {hn::Zero(kI32), hn::Zero(kI32)};
  hn::Vec<decltype(kU32)> lowest[kWays] = {sign, sign};
  const auto take = [&](int way, VF32 x) CIRCLET_INLINE_LAMBDA {
    highest[way] = hn::Max(highest[way], hn::BitCast(kI32, x));
    lowest[way] = hn::Max(lowest[way], hn::BitCast(kU32, x));
  };
  const float* values = runs.data;
  for (Index run = 0; run < runs.runs; ++run, Advance(values, runs.stride)) {
    Index i = 0;
#pragma GCC unroll 2
    for (; i + kWays * kLanes <= count; i += kWays * kLanes) {
      take(0, hn::LoadU(kF32, values + i));
      take(1, hn::LoadU(kF32, values + i + kLanes));
    }
    for (; i < count; i += kLanes) take(0, LoadUpTo(kF32, values + i, count - i));
  }
  const float max =
      hn::GetLane(hn::BitCast(kF32, hn::MaxOfLanes(kI32, hn::Max(highest[0], highest[1]))));
  const float min =
      hn::GetLane(hn::BitCast(kF32, hn::MaxOfLanes(kU32, hn::Max(lowest[0], lowest[1]))));
  if (!std::isfinite(min) || !std::isfinite(max)) return {0, INFINITY};
  return {min, max};
}

HWY_INLINE VI32 RoundAway(VF32 x) {
#if HWY_ARCH_ARM_A64
  return VI32(vcvtaq_s32_f32(x.raw));
#else
  // The float just below one half, so that the addition never rounds up to the next integer.
  return TruncateToInt(x + hn::CopySignToAbs(Splat(0.49999997f), x));
#endif
}

// The bytes round(value * factor) + zero of a vector's worth of values, saturated as unsigned.
HWY_INLINE VU8 QuantizeVector(const float* values, float factor, int zero) {
  VI32 steps[4];
#if HWY_ARCH_ARM_A64
  // Converting is slow on Arm. A sum with the rounder has the nearest integer in its low bits, and
  // the slightly larger factor takes ties away from zero.
  const VF32 rounder = Splat(0x1.8p23f + static_cast<float>(zero));
  CIRCLET_UNROLL for (int v = 0; v < 4; ++v) {
    const VF32 value = hn::LoadU(kF32, values + v * kLanes);
    steps[v] = hn::BitCast(kI32, hn::MulAdd(value, Splat(factor * 0x1.000002p0f), rounder));
  }
  const auto words = [&](int v) CIRCLET_INLINE_LAMBDA {
    return hn::ConcatEven(kI16, hn::BitCast(kI16, steps[v + 1]), hn::BitCast(kI16, steps[v]));
  };
  return PackBytes(words(0), words(2));
#else
  const VI16 zeros = hn::Set(kI16, static_cast<int16_t>(zero));
  CIRCLET_UNROLL for (int v = 0; v < 4; ++v) {
    steps[v] = RoundAway(hn::LoadU(kF32, values + v * kLanes) * Splat(factor));
  }
  return JoinBlocks(
      PackBytes(PackWords(steps[0], steps[1]) + zeros, PackWords(steps[2], steps[3]) + zeros));
#endif
}

void QuantizeValues(const hybrid::FloatRuns& runs, float factor, int zero, bool is_signed,
                    uint8_t* bytes) {
  constexpr hn::FixedTag<uint8_t, kLanes> kQuarter;
  const VF32 factors = Splat(factor);
  const uint8_t flip = is_signed ? 0x80 : 0;
  const Index count = runs.count, stride = runs.stride;
  const float* values = runs.data;
  for (Index left = runs.runs; left > 0; --left, Advance(values, stride), bytes += count) {
    Index i = 0;
    for (; i + kVectorBytes <= count; i += kVectorBytes) {
      hn::StoreU(QuantizeVector(values + i, factor, zero + 128) ^ hn::Set(kU8, flip), kU8,
                 bytes + i);
    }
    for (; i < count; i += kLanes) {
      const VI32 steps = RoundAway(LoadUpTo(kF32, values + i, count - i) * factors);
      StoreUpTo(hn::DemoteTo(kQuarter, steps + hn::Set(kI32, zero + 128)) ^ hn::Set(kQuarter, flip),
                kQuarter, bytes + i, count - i);
    }
  }
}

constexpr hybrid::QuantizeKernels kKernels = {RangeWithZero, QuantizeValues};

CIRCLET_SIMD_END
CIRCLET_EXPORT_KERNELS(hybrid::QuantizeKernels, kKernels)
