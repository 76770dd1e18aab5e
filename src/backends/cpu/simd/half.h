// Whole vectors to and from float16, which Highway 1.0.3 gets wrong for infinity and NaN on SSE4.
#pragma once

#include <cstring>

#include "backends/cpu/simd/target.h"
#include "base/half.h"

CIRCLET_SIMD_BEGIN

// Of the low 16 bits of each lane.
HWY_INLINE VF32 WidenLowHalves(VI32 bits) {
#if HWY_TARGET == HWY_SSE4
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

HWY_INLINE VF32 LoadHalves(const void* from) {
#if HWY_TARGET == HWY_SSE4
  constexpr hn::FixedTag<uint16_t, kLanes> kHalves;
  return WidenLowHalves(
      hn::PromoteTo(kI32, hn::LoadU(kHalves, static_cast<const uint16_t*>(from))));
#else
  constexpr hn::FixedTag<hwy::float16_t, kLanes> kHalves;
  return hn::PromoteTo(kF32, hn::LoadU(kHalves, static_cast<const hwy::float16_t*>(from)));
#endif
}

// Rounds to nearest.
HWY_INLINE void StoreHalves(VF32 v, uint16_t* to) {
#if HWY_TARGET == HWY_SSE4
  HWY_ALIGN float lanes[kLanes];
  hn::Store(v, kF32, lanes);
  for (int i = 0; i < kLanes; ++i) to[i] = FloatToHalf(lanes[i]);
#elif HWY_TARGET == HWY_AVX2
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to),
                   _mm256_cvtps_ph(v.raw, _MM_FROUND_TO_NEAREST_INT));
#elif HWY_TARGET == HWY_AVX3
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(to),
                      _mm512_maskz_cvtps_ph(0xFFFF, v.raw, _MM_FROUND_TO_NEAREST_INT));
#else
  vst1_u16(to, vreinterpret_u16_f16(vcvt_f16_f32(v.raw)));
#endif
}

CIRCLET_SIMD_END
