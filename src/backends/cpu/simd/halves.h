// float16 to float32, exactly, on every instruction set.
#pragma once

#include "backends/cpu/simd/target.h"

CIRCLET_SIMD_BEGIN

// Of the low 16 bits of each lane. The others are zero.
HWY_INLINE VF32 WidenLowHalves(VI32 bits) {
#if HWY_TARGET == HWY_SSE4  // There Highway takes infinity and NaN for numbers.
  const VI32 magnitude = bits & hn::Set(kI32, 0x7FFF);
  const VI32 rebias = hn::Set(kI32, (127 - 15) << 23);
  const VI32 normal = hn::ShiftLeft<13>(magnitude) + rebias +
                      hn::IfThenElseZero(magnitude > hn::Set(kI32, 0x7BFF), rebias);
  const VI32 subnormal = hn::BitCast(kI32, hn::ConvertTo(kF32, magnitude) * Splat(0x1p-24f));
  return hn::BitCast(kF32, hn::IfThenElse(magnitude < hn::Set(kI32, 0x400), subnormal, normal) |
                               hn::ShiftLeft<16>(bits ^ magnitude));
#else
  const auto halves = hn::TruncateTo(hn::FixedTag<uint16_t, kLanes>(),
                                     hn::BitCast(hn::FixedTag<uint32_t, kLanes>(), bits));
  return hn::PromoteTo(kF32, hn::BitCast(hn::FixedTag<hwy::float16_t, kLanes>(), halves));
#endif
}

HWY_INLINE VF32 WidenHalves(hn::Vec<hn::FixedTag<uint16_t, kLanes>> halves) {
#if HWY_TARGET == HWY_SSE4
  return WidenLowHalves(hn::PromoteTo(kI32, halves));
#else
  return hn::PromoteTo(kF32, hn::BitCast(hn::FixedTag<hwy::float16_t, kLanes>(), halves));
#endif
}

CIRCLET_SIMD_END
