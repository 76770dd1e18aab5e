// The sum of one group's products, for a vector of columns, with each instruction set's means.
//
// GroupSum<kBits> takes the weights of each quad in turn, as bytes that are BlockOffset higher than
// their true values, and starts from the term that cancels this.
#pragma once

#include "backends/cpu/kernels/intrinsics.h"
#include "backends/cpu/simd/registers.h"
#include "graph/encoding.h"

#if HWY_ARCH_ARM
#include "backends/cpu/kernels/arm/instructions.h"
#endif

CIRCLET_SIMD_BEGIN

#if defined(CIRCLET_MULTIPLIES_WORDS)

// Whether bytes of any size are multiplied equally fast, and as signed ones.
constexpr bool kDotsWholeBytes = false;
constexpr bool kDotsSignedBytes = true;

// Pairs of products are summed in 16 bits for as long as they are sure to fit.
template <int kBits>
class GroupSum {
 public:
  HWY_INLINE void Start(VI32 start) { total_ = start; }

  template <int kQuad>
  HWY_INLINE void Add(VU8 weights, const int8_t* values) {
    VI32 input = BroadcastLane(values + 4 * kQuad);
    if constexpr (kBits == 8) {
      input = hn::BitCast(kI32, WithSignsOf(hn::BitCast(kU8, input), weights));
      weights =
          hn::BitCast(kU8, hn::Abs(hn::BitCast(hn::FixedTag<int8_t, kVectorBytes>(), weights)));
    }
    const VI16 pairs = MultiplyBytePairs(hn::BitCast(kI32, weights), input);
    words_ = kQuad % kRun == 0 ? pairs : words_ + pairs;
    KeepInRegister(words_);
    if constexpr (kQuad % kRun == kRun - 1) total_ += MultiplyPairs(words_, hn::Set(kI16, 1));
  }
  HWY_INLINE VF32 total() const { return hn::ConvertTo(kF32, total_); }

 private:
  static constexpr int kRun = kBits == 8 ? 1 : kBits == 6 ? 2 : kBits == 4 ? 8 : 4;

  static HWY_INLINE VU8 WithSignsOf(VU8 bytes, VU8 signs) {
#if HWY_TARGET == HWY_SSE4
    return {_mm_sign_epi8(bytes.raw, signs.raw)};
#elif HWY_TARGET == HWY_AVX2
    return {_mm256_sign_epi8(bytes.raw, signs.raw)};
#else
    return {_mm512_mask_sub_epi8(bytes.raw, _mm512_movepi8_mask(signs.raw), hn::Zero(kU8).raw,
                                 bytes.raw)};
#endif
  }

  VI16 words_;
  VI32 total_;
};

#elif defined(CIRCLET_ISA_NEON)

constexpr bool kDotsWholeBytes = false;
constexpr bool kDotsSignedBytes = true;

// Each product has a 16-bit lane of its own, for the first two columns and for the last two. A
// lane holds a whole group's products of narrow codes, but only two of whole bytes.
template <int kBits>
class GroupSum {
 public:
  HWY_INLINE GroupSum() {}  // An implicit one would lack the target's features.
  HWY_INLINE void Start(VI32 start) { start_ = start.raw; }

  template <int kQuad>
  HWY_INLINE void Add(VU8 weights, const int8_t* values) {
    const int32x4_t a = vreinterpretq_s32_u8(weights.raw);
    const int32x4_t b = BroadcastLane(values + 4 * kQuad).raw;
    if constexpr (kQuad == 0 || (kBits == 8 && kQuad % 2 == 0)) {
      low_ = Smull(int32x4_t{}, a, b);
      high_ = Smull2(int32x4_t{}, a, b);
    } else {
      low_ = Smlal(low_, a, b);
      high_ = Smlal2(high_, a, b);
    }
    if constexpr (kBits == 8 && kQuad % 2 == 1) {
      wide_low_ = kQuad == 1 ? Widen(low_) : Sadalp(wide_low_, low_, low_);
      wide_high_ = kQuad == 1 ? Widen(high_) : Sadalp(wide_high_, high_, high_);
    }
  }

  HWY_INLINE VF32 total() const {
    if constexpr (kBits <= 4) {
      const int16x8_t pairs = vpaddq_s16(vreinterpretq_s16_s32(low_), vreinterpretq_s16_s32(high_));
      return hn::ConvertTo(kF32, VI32(vpadalq_s16(start_, pairs)));
    }
    const VI32 products(kBits == 8 ? vpaddq_s32(wide_low_, wide_high_)
                                   : vpaddq_s32(Widen(low_), Widen(high_)));
    return hn::ConvertTo(kF32, VI32(start_) + products);
  }

 private:
  static HWY_INLINE int32x4_t Widen(int32x4_t words) {
    return vpaddlq_s16(vreinterpretq_s16_s32(words));
  }

  int32x4_t low_, high_;  // 16-bit lanes, in the type that asm statements take.
  int32x4_t start_, wide_low_, wide_high_;
};

#elif HWY_ARCH_ARM

constexpr bool kDotsWholeBytes = true;
constexpr bool kDotsSignedBytes = true;

// A float whose last bit counts 1.
constexpr float kRounder = 0x1.8p23f;
alignas(16) constexpr float kRounders[kLanes] = {kRounder, kRounder, kRounder, kRounder};

// The products are added to the bits of kRounder. Loading that and
// subtracting it again take less from the vector pipes than a copy and a conversion.
template <int kBits>
class GroupSum {
 public:
  HWY_INLINE GroupSum() {}  // An implicit one would lack the target's features.
  HWY_INLINE void Start(VI32 start) {
    bits_ = LoadInOrder(kRounders);
    zero_ = hn::BitCast(kI32, Splat(kRounder)) - start;
  }

  template <int kQuad>
  HWY_INLINE void Add(VU8 weights, const int8_t* values) {
    bits_ = Sdot<kQuad % 4>(bits_, vreinterpretq_s32_u8(weights.raw),
                            vreinterpretq_s32_s8(vld1q_s8(values + kQuad / 4 * 16)));
  }
  HWY_INLINE VF32 total() const {
    return hn::BitCast(kF32, VI32(bits_)) - hn::BitCast(kF32, zero_);
  }

 private:
  int32x4_t bits_;
  VI32 zero_;
};

#else

constexpr bool kDotsWholeBytes = true;
constexpr bool kDotsSignedBytes = false;

template <int kBits>
class GroupSum {
 public:
  HWY_INLINE void Start(VI32 start) { total_ = start; }

  template <int kQuad>
  HWY_INLINE void Add(VU8 weights, const int8_t* values) {
    total_ = Dot(total_, hn::BitCast(kI32, weights), BroadcastLane(values + 4 * kQuad));
  }
  HWY_INLINE VF32 total() const { return hn::ConvertTo(kF32, total_); }

 private:
  VI32 total_;
};

#endif

// Narrow codes are multiplied as they are; whole bytes as the instructions need them.
constexpr int BlockOffset(CodeFormat format) {
  if (format.has_minimum) return 0;
  if (format.bits < 8 && !format.nonlinear) return format.zero_point();
  return kDotsSignedBytes ? 0 : 128;
}

CIRCLET_SIMD_END
