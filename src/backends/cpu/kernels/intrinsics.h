// The integer instructions that Highway 1.0.3 lacks: dot products, wide products and packing.
// A "block" is 128 bits of a vector.
#pragma once

#include <cstring>

#include "backends/cpu/kernels/layout.h"
#include "backends/cpu/simd/partial.h"
#include "backends/cpu/simd/target.h"

#if defined(CIRCLET_ISA_SSE4) || defined(CIRCLET_ISA_AVX2) || defined(CIRCLET_ISA_AVX512)
#define CIRCLET_MULTIPLIES_WORDS
#endif

CIRCLET_SIMD_BEGIN

[[maybe_unused]] constexpr hn::FixedTag<uint8_t, kVectorBytes> kU8;
[[maybe_unused]] constexpr hn::FixedTag<int16_t, kVectorBytes / 2> kI16;
[[maybe_unused]] constexpr hn::FixedTag<uint32_t, kLanes> kU32;
[[maybe_unused]] constexpr hn::FixedTag<uint64_t, kLanes / 2> kU64;
using VU8 = hn::Vec<decltype(kU8)>;
using VI16 = hn::Vec<decltype(kI16)>;
using VU64 = hn::Vec<decltype(kU64)>;

[[maybe_unused]] constexpr int kGroup = DotLayoutOf(kTargetIsa).group;

// These functions are defined once for x86 and once for Arm:
//
//   MultiplyPairs(a, b)     each 32-bit lane is the sum of its two 16-bit products
//   Dot(sum, input, w)      adds to each lane the kGroup products of that lane, exactly;
//                           Dot<4> where kGroup is 2 is exact only for inputs that clipping.h left
//   TruncateToInt(v)        of floats that are known to be in range
//   PackWords(a, b)         in each block, that block of a and of b, saturated to int16
//   PackBytes(a, b)         the same from int16 to uint8
//   JoinBlocks(bytes)       turns four vectors packed that way into four quarters
//   StoreQuarter<i>(v, to)  stores the kLanes bytes of quarter i
#if defined(__x86_64__)

#if HWY_TARGET == HWY_SSE4
#define CIRCLET_MM(name) _mm_##name
#elif HWY_TARGET == HWY_AVX2
#define CIRCLET_MM(name) _mm256_##name
#else
#define CIRCLET_MM(name) _mm512_##name
#endif

HWY_INLINE VI32 MultiplyPairs(VI16 a, VI16 b) { return {CIRCLET_MM(madd_epi16)(a.raw, b.raw)}; }

// Unsigned by signed bytes. Each sum of two products saturates at 16 bits.
HWY_INLINE VI16 MultiplyBytePairs(VI32 a, VI32 b) {
  return {CIRCLET_MM(maddubs_epi16)(a.raw, b.raw)};
}

// Written as assembly because GCC otherwise copies and spills the sums of a full register tile.
template <int kGroupSize = kGroup>
HWY_INLINE VI32 Dot(VI32 sum, VI32 input, VI32 weights) {
#if defined(CIRCLET_ISA_AVXVNNI)
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(input.raw), "x"(weights.raw));
#elif !defined(CIRCLET_MULTIPLIES_WORDS)
  asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(input.raw), "v"(weights.raw));
#else
  const VI32 products = kGroupSize == 2
                            ? MultiplyPairs(hn::BitCast(kI16, weights), hn::BitCast(kI16, input))
                            : MultiplyPairs(MultiplyBytePairs(input, weights), hn::Set(kI16, 1));
#if defined(CIRCLET_ISA_SSE4)
  asm("paddd %1, %0" : "+x"(sum.raw) : "x"(products.raw));
#else
  asm("vpaddd %1, %0, %0" : "+v"(sum.raw) : "v"(products.raw));
#endif
#endif
  return sum;
}

// c + a * b in 64 bits, of the even lanes taken as unsigned.
HWY_INLINE VU64 MultiplyAddEven(VI32 a, VI32 b, VU64 c) {
  return hn::MulEven(hn::BitCast(kU32, a), hn::BitCast(kU32, b)) + c;
}

// In each block, the high halves of `even` and then those of `odd`.
HWY_INLINE VI32 HighHalves(VU64 even, VU64 odd) {
  return hn::BitCast(kI32, VF32{CIRCLET_MM(shuffle_ps)(hn::BitCast(kF32, even).raw,
                                                       hn::BitCast(kF32, odd).raw, 0xDD)});
}

HWY_INLINE VI32 TruncateToInt(VF32 v) { return {CIRCLET_MM(cvttps_epi32)(v.raw)}; }

HWY_INLINE VI16 PackWords(VI32 a, VI32 b) { return {CIRCLET_MM(packs_epi32)(a.raw, b.raw)}; }
HWY_INLINE VU8 PackBytes(VI16 a, VI16 b) { return {CIRCLET_MM(packus_epi16)(a.raw, b.raw)}; }

HWY_INLINE VU8 JoinBlocks(VU8 bytes) {
#if HWY_TARGET == HWY_SSE4
  return bytes;
#elif HWY_TARGET == HWY_AVX2
  return {_mm256_permutevar8x32_epi32(bytes.raw, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))};
#else
  const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  return {_mm512_maskz_permutexvar_epi32(0xFFFF, order, bytes.raw)};
#endif
}

template <int kQuarter>
HWY_INLINE void StoreQuarter(VU8 bytes, uint8_t* to) {
#if HWY_TARGET == HWY_SSE4
  const int32_t quarter = _mm_extract_epi32(bytes.raw, kQuarter);
#elif HWY_TARGET == HWY_AVX2
  const __m128d half = _mm_castsi128_pd(_mm256_extracti128_si256(bytes.raw, kQuarter / 2));
  const double quarter = half[kQuarter % 2];
#else
  const __m128i quarter = _mm512_maskz_extracti32x4_epi32(0xFF, bytes.raw, kQuarter);
#endif
  std::memcpy(to, &quarter, kLanes);
}

#if HWY_TARGET == HWY_AVX3
constexpr int kRoundDown = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC;
HWY_INLINE VF32 MulAddDown(VF32 a, VF32 b, VF32 c) {
  return {_mm512_fmadd_round_ps(a.raw, b.raw, c.raw, kRoundDown)};
}
HWY_INLINE VI32 FloorToInt(VF32 v) {
  return {_mm512_maskz_cvt_roundps_epi32(0xFFFF, v.raw, kRoundDown)};
}
#endif

#undef CIRCLET_MM

#else  // Arm

HWY_INLINE VI32 MultiplyPairs(VI16 a, VI16 b) {
  return VI32(vpaddq_s32(vmull_s16(vget_low_s16(a.raw), vget_low_s16(b.raw)),
                         vmull_high_s16(a.raw, b.raw)));
}

template <int kGroupSize = kGroup>
HWY_INLINE VI32 Dot(VI32 sum, VI32 input, VI32 weights) {
  const int8x16_t a = vreinterpretq_s8_s32(input.raw);
  const int8x16_t b = vreinterpretq_s8_s32(weights.raw);
#if defined(CIRCLET_ISA_NEON)
  const int32x4_t low = vpaddlq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)));
  return VI32(vaddq_s32(sum.raw, vpaddq_s32(low, vpaddlq_s16(vmull_high_s8(a, b)))));
#else
  return VI32(vdotq_s32(sum.raw, a, b));
#endif
}

HWY_INLINE VI16 PackWords(VI32 a, VI32 b) {
  return VI16(vqmovn_high_s32(vqmovn_s32(a.raw), b.raw));
}
HWY_INLINE VU8 PackBytes(VI16 a, VI16 b) {
  return VU8(vqmovun_high_s16(vqmovun_s16(a.raw), b.raw));
}

HWY_INLINE VU8 JoinBlocks(VU8 bytes) { return bytes; }
HWY_INLINE VI32 TruncateToInt(VF32 v) { return hn::ConvertTo(kI32, v); }

template <int kQuarter>
HWY_INLINE void StoreQuarter(VU8 bytes, uint8_t* to) {
  const uint32_t quarter = vgetq_lane_u32(vreinterpretq_u32_u8(bytes.raw), kQuarter);
  std::memcpy(to, &quarter, kLanes);
}

#endif

// Like Dot<4>, for a sum whose lanes will be added up.
HWY_INLINE VI32 DotAcross(VI32 sum, VI32 input, VI32 weights) {
#if defined(CIRCLET_ISA_NEON)
  const int8x16_t a = vreinterpretq_s8_s32(input.raw), b = vreinterpretq_s8_s32(weights.raw);
  return VI32(vpadalq_s16(vpadalq_s16(sum.raw, vmull_s8(vget_low_s8(a), vget_low_s8(b))),
                          vmull_high_s8(a, b)));
#else
  return Dot<4>(sum, input, weights);
#endif
}

// Two 16-bit values in every lane.
HWY_INLINE VI16 Pair(int32_t first, int32_t second) {
  return hn::BitCast(kI16, hn::Set(kU32, (first & 0xFFFFu) | static_cast<uint32_t>(second) << 16));
}

// The unaligned 32 bits at `from` in every lane.
HWY_INLINE VI32 BroadcastLane(const void* from) {
  int32_t lane;
  std::memcpy(&lane, from, sizeof(lane));
  return hn::Set(kI32, lane);
}

// The first `count` lanes, or all, from any address.
HWY_INLINE VI32 LoadLanesUpTo(const uint8_t* from, size_t count) {
  if constexpr (kVectorBytes == 32)
    return LoadUpTo(kI32, reinterpret_cast<const int32_t*>(from), count);
  return hn::BitCast(kI32, LoadUpTo(kU8, from, 4 * count));
}

// kLanes bytes at the start of every block.
HWY_INLINE VU8 BroadcastQuarter(const uint8_t* from) {
  if constexpr (kLanes == 4) {
    return hn::BitCast(kU8, BroadcastLane(from));
  } else if constexpr (kLanes == 8) {
    uint64_t quarter;
    std::memcpy(&quarter, from, sizeof(quarter));
    return hn::BitCast(kU8, hn::Set(kU64, quarter));
  } else {
    return hn::LoadDup128(kU8, from);
  }
}

// Stores the first `count` <= kLanes bytes of each quarter at a place of its own.
HWY_INLINE void StoreQuarters(VU8 bytes, uint8_t* const (&to)[4], int count) {
  if (HWY_LIKELY(count == kLanes)) {
    StoreQuarter<0>(bytes, to[0]);
    StoreQuarter<1>(bytes, to[1]);
    StoreQuarter<2>(bytes, to[2]);
    StoreQuarter<3>(bytes, to[3]);
    return;
  }
  constexpr hn::FixedTag<uint8_t, kLanes> kQuarter;
  HWY_ALIGN uint8_t stored[kVectorBytes];
  hn::Store(bytes, kU8, stored);
  CIRCLET_UNROLL for (int i = 0; i < 4; ++i) {
    StoreFirst(hn::Load(kQuarter, stored + i * kLanes), kQuarter, to[i], count);
  }
}

// Puts shuffled bytes into places of `into` that are zero; the other indices have their top bit
// set.
HWY_INLINE VU8 MergeShuffled(VU8 into, VU8 bytes, VU8 indices) {
#if HWY_TARGET == HWY_AVX3
  return {_mm512_mask_shuffle_epi8(into.raw, ~_mm512_movepi8_mask(indices.raw), bytes.raw,
                                   indices.raw)};
#else
  return into | hn::TableLookupBytesOr0(bytes, indices);
#endif
}

// Subtracts one from the lanes that are below `limit`.
HWY_INLINE VI32 DecrementBelow(VI32 v, VI32 limit) {
  if constexpr (kVectorBytes == 64) {
    return hn::IfThenElse(v < limit, v - hn::Set(kI32, 1), v);
  } else {
    return v + hn::VecFromMask(kI32, v < limit);
  }
}

// Shifts each lane right by its own count, keeping the sign.
HWY_INLINE VI32 ShiftRightEach(VI32 v, VI32 count) {
#if HWY_TARGET == HWY_AVX2
  return {_mm256_srav_epi32(v.raw, count.raw)};  // Highway 1.0.3 emulates this one.
#else
  return v >> count;
#endif
}

// The same where all counts are equal.
HWY_INLINE VI32 ShiftRightAll(VI32 v, VI32 count) {
  return kLanes == 4 ? hn::ShiftRightSame(v, hn::GetLane(count)) : ShiftRightEach(v, count);
}

// The first `count` unsigned bytes, or kLanes of them.
HWY_INLINE VI32 LoadBytesAsLanes(const uint8_t* from, size_t count) {
  return hn::PromoteTo(kI32, LoadUpTo(hn::FixedTag<uint8_t, kLanes>(), from, count));
}

CIRCLET_SIMD_END
