// How a team of 32 work items multiplies a tile of inputs by a tile of weights, 32 terms at a time:
// by the device's matrix instructions, or else through local memory.
//
// Item 4 * g + t of the team brings terms 8 * t to 8 * t + 7, as a FRAGMENT, of
//   a[r]          row 8 * r + g
//   b[2 * c + h]  channel CHANNEL_OF(2 * c + h, g)
// and gets, in sums[r][c], row 8 * r + g of the channels from 16 * c + 4 * t to 3 after that.

#define ROW_OCTETS (TILE_ROWS / 8)
#define CHANNEL_OCTETS (TILE_CHANNELS / 8)
#define CHANNEL_QUADS (TILE_CHANNELS / 16)
#define CHANNEL_OF(octet, g) ((octet) / 2 * 16 + (g) / 2 * 4 + (octet) % 2 * 2 + (g) % 2)
#define QUAD JOIN(SCALAR, 4)

#if QUANTIZED
#define FRAGMENT uint2
#define FRAGMENT_OF(values) as_uint2(convert_char8(values))
#elif MATRIX_INSTRUCTIONS
#define FRAGMENT uint4
#define FRAGMENT_OF(values) to_halves(values)
static uint pair_of_halves(float low, float high) {
  uint pair;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}
static uint4 to_halves(float8 x) {
  return (uint4)(pair_of_halves(x.s0, x.s1), pair_of_halves(x.s2, x.s3), pair_of_halves(x.s4, x.s5), pair_of_halves(x.s6, x.s7));
}
#else
#define FRAGMENT float8
#define FRAGMENT_OF(values) (values)
#endif

#if MATRIX_INSTRUCTIONS
// NVIDIA's PTX. The terms are in another order than the instruction's, but the same in both tiles.
#if QUANTIZED
#define INSTRUCTION "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32"
#define SUM_REGISTER "+r"
#else
#define INSTRUCTION "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
#define SUM_REGISTER "+f"
#endif
static QUAD multiply_16x8(uint2 upper, uint2 lower, uint2 b, QUAD sums) {
  SCALAR s0 = sums.s0, s1 = sums.s1, s2 = sums.s2, s3 = sums.s3;
  asm(INSTRUCTION " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : SUM_REGISTER(s0), SUM_REGISTER(s1), SUM_REGISTER(s2), SUM_REGISTER(s3)
      : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(b.x), "r"(b.y));
  return (QUAD)(s0, s1, s2, s3);
}
static QUAD multiply_fragments(FRAGMENT upper, FRAGMENT lower, FRAGMENT b, QUAD sums) {
#if QUANTIZED
  return multiply_16x8(upper, lower, b, sums);
#else
  return multiply_16x8(upper.hi, lower.hi, b.hi, multiply_16x8(upper.lo, lower.lo, b.lo, sums));
#endif
}
#define TEAM_MULTIPLY(a, b, sums, staging, g, t)                                                 \
  _Pragma("unroll") for (int r = 0; r < ROW_OCTETS; r += 2) {                                    \
    _Pragma("unroll") for (int c = 0; c < CHANNEL_QUADS; ++c) {                                  \
      const QUAD left = multiply_fragments(a[r], a[r + 1], b[2 * c], (QUAD)(sums[r][c].lo, sums[r + 1][c].lo));      \
      const QUAD right = multiply_fragments(a[r], a[r + 1], b[2 * c + 1], (QUAD)(sums[r][c].hi, sums[r + 1][c].hi)); \
      sums[r][c] = (QUAD)(left.lo, right.lo);                                                    \
      sums[r + 1][c] = (QUAD)(left.hi, right.hi);                                                \
    }                                                                                            \
  }

#else
// FOUR is four terms. A staged row has 8 of them, and a 9th that puts rows in different banks.
#if QUANTIZED
#define FOUR uint
#ifdef cl_arm_integer_dot_product_int8
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
#define DOT_ADD(a, b, sum) ((sum) + arm_dot(as_char4(a), as_char4(b)))
#else
static int add_lanes(int4 x) { return x.s0 + x.s1 + x.s2 + x.s3; }
#define DOT_ADD(a, b, sum) ((sum) + add_lanes(convert_int4(as_char4(a)) * convert_int4(as_char4(b))))
#endif
#else
#define FOUR float4
#define DOT_ADD(a, b, sum) dot_add(a, b, sum)
#endif
#define STAGED(staging, octet, g, four) ((local FOUR*)(staging))[((octet) * 8 + (g)) * 9 + (four)]
#define STAGE(staging, octet, g, t, fragment)         \
  STAGED(staging, octet, g, 2 * t) = (fragment).lo; \
  STAGED(staging, octet, g, 2 * t + 1) = (fragment).hi;
#define TEAM_MULTIPLY(a, b, sums, staging, g, t)                                                 \
  _Pragma("unroll") for (int r = 0; r < ROW_OCTETS; ++r) { STAGE(staging, r, g, t, a[r]) }       \
  _Pragma("unroll") for (int c = 0; c < CHANNEL_OCTETS; ++c) { STAGE(staging, ROW_OCTETS + c, g, t, b[c]) } \
  barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
  _Pragma("unroll 2") for (int four = 0; four < 8; ++four) {                                     \
    _Pragma("unroll") for (int c = 0; c < CHANNEL_QUADS; ++c) {                                  \
      const FOUR w0 = STAGED(staging, ROW_OCTETS + 2 * c, 2 * t, four);                          \
      const FOUR w1 = STAGED(staging, ROW_OCTETS + 2 * c, 2 * t + 1, four);                      \
      const FOUR w2 = STAGED(staging, ROW_OCTETS + 2 * c + 1, 2 * t, four);                      \
      const FOUR w3 = STAGED(staging, ROW_OCTETS + 2 * c + 1, 2 * t + 1, four);                  \
      _Pragma("unroll") for (int r = 0; r < ROW_OCTETS; ++r) {                                   \
        const FOUR x = STAGED(staging, r, g, four);                                              \
        const QUAD s = sums[r][c];                                                               \
        sums[r][c] = (QUAD)(DOT_ADD(x, w0, s.s0), DOT_ADD(x, w1, s.s1), DOT_ADD(x, w2, s.s2), DOT_ADD(x, w3, s.s3)); \
      }                                                                                          \
    }                                                                                            \
  }                                                                                              \
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
