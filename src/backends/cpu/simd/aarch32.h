// The intrinsics that only 64-bit Arm has, for 32-bit Arm, so that one NEON kernel serves both.
// Most are free: there, each half of a vector is a register of its own.
#pragma once

#if defined(__arm__)

#include <arm_neon.h>

#define CIRCLET_INTRINSIC [[gnu::always_inline]] inline

namespace circlet::cpu {

CIRCLET_INTRINSIC int16x8_t vsubl_high_s8(int8x16_t a, int8x16_t b) {
  return vsubl_s8(vget_high_s8(a), vget_high_s8(b));
}
CIRCLET_INTRINSIC int32x4_t vaddw_high_s16(int32x4_t sum, int16x8_t a) {
  return vaddw_s16(sum, vget_high_s16(a));
}
CIRCLET_INTRINSIC uint8x16_t vqrshrun_high_n_s16(uint8x8_t low, int16x8_t a, int bits) {
  return vcombine_u8(low, vqrshrun_n_s16(a, bits));
}
CIRCLET_INTRINSIC int16x8_t vmull_high_s8(int8x16_t a, int8x16_t b) {
  return vmull_s8(vget_high_s8(a), vget_high_s8(b));
}
CIRCLET_INTRINSIC int32x4_t vmull_high_s16(int16x8_t a, int16x8_t b) {
  return vmull_s16(vget_high_s16(a), vget_high_s16(b));
}
CIRCLET_INTRINSIC int16x8_t vmlal_high_s8(int16x8_t sum, int8x16_t a, int8x16_t b) {
  return vmlal_s8(sum, vget_high_s8(a), vget_high_s8(b));
}

CIRCLET_INTRINSIC int16x8_t vqmovn_high_s32(int16x4_t low, int32x4_t a) {
  return vcombine_s16(low, vqmovn_s32(a));
}
CIRCLET_INTRINSIC uint8x16_t vqmovun_high_s16(uint8x8_t low, int16x8_t a) {
  return vcombine_u8(low, vqmovun_s16(a));
}

CIRCLET_INTRINSIC int16x8_t vpaddq_s16(int16x8_t a, int16x8_t b) {
  return vcombine_s16(vpadd_s16(vget_low_s16(a), vget_high_s16(a)),
                      vpadd_s16(vget_low_s16(b), vget_high_s16(b)));
}
CIRCLET_INTRINSIC int32x4_t vpaddq_s32(int32x4_t a, int32x4_t b) {
  return vcombine_s32(vpadd_s32(vget_low_s32(a), vget_high_s32(a)),
                      vpadd_s32(vget_low_s32(b), vget_high_s32(b)));
}

CIRCLET_INTRINSIC uint16x8_t vuzp1q_u16(uint16x8_t a, uint16x8_t b) {
  return vuzpq_u16(a, b).val[0];
}
CIRCLET_INTRINSIC uint16x8_t vuzp2q_u16(uint16x8_t a, uint16x8_t b) {
  return vuzpq_u16(a, b).val[1];
}
CIRCLET_INTRINSIC int16x8_t vuzp2q_s16(int16x8_t a, int16x8_t b) {
  return vcombine_s16(vshrn_n_s32(vreinterpretq_s32_s16(a), 16),
                      vshrn_n_s32(vreinterpretq_s32_s16(b), 16));
}

CIRCLET_INTRINSIC int8x16_t vqtbl1q_s8(int8x16_t table, uint8x16_t indices) {
  const int8x8x2_t halves = {{vget_low_s8(table), vget_high_s8(table)}};
  const int8x16_t at = vreinterpretq_s8_u8(indices);
  return vcombine_s8(vtbl2_s8(halves, vget_low_s8(at)), vtbl2_s8(halves, vget_high_s8(at)));
}

}  // namespace circlet::cpu

#undef CIRCLET_INTRINSIC

#endif
