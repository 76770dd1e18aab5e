// The 8-bit GEMM's loops over weights of 4 or 2 bits, held as kCompressedLine says. Many rows share
// a panel that is expanded to bytes. For a few rows that would take longer than the product, so
// they take the fields apart in registers.
#pragma once

#include <algorithm>
#include <utility>

#include "backends/cpu/kernels/bit_fields.h"
#include "backends/cpu/kernels/int8_gemm.h"
#include "backends/cpu/simd/registers.h"

#if HWY_ARCH_ARM
#include "backends/cpu/kernels/arm/instructions.h"
#endif

CIRCLET_SIMD_BEGIN

// Vector kIndex of the bytes that the lines from `lines` on stand for, as unsigned fields.
template <int kBits, int kIndex>
HWY_INLINE VU8 LoadFields(const int8_t* lines) {
  constexpr int kFields = 8 / kBits, kByte = kIndex * kVectorBytes, kLine = kByte / kCompressedLine;
  const int8_t* from = lines + kLine / kFields * kCompressedLine + kByte % kCompressedLine;
  return MoveBits<kLine % kFields * kBits, kBits, 0>(
      hn::Load(kU8, reinterpret_cast<const uint8_t*>(from)));
}

template <int kBits, int... kIndex>
void ExpandLines(const int8_t* from, int offset, Index bytes, int8_t* to,
                 std::integer_sequence<int, kIndex...>) {
  const VU8 offsets = hn::Set(kU8, static_cast<uint8_t>(offset));
  auto* at = reinterpret_cast<uint8_t*>(to);
  for (; bytes > 0; bytes -= sizeof...(kIndex) * kVectorBytes, from += kCompressedLine) {
    PrefetchAhead(from);
    const VU8 fields[] = {LoadFields<kBits, kIndex>(from)...};
    (hn::Store(fields[kIndex] - offsets, kU8, at + kIndex * kVectorBytes), ...);
    at += sizeof(fields);
  }
}

void Expand(const int8_t* from, int bits, int offset, Index bytes, int8_t* to) {
  constexpr int kLineVectors = kCompressedLine / kVectorBytes;
  if (bits == 4) {
    ExpandLines<4>(from, offset, bytes, to, std::make_integer_sequence<int, 2 * kLineVectors>());
  } else {
    ExpandLines<2>(from, offset, bytes, to, std::make_integer_sequence<int, 4 * kLineVectors>());
  }
}

// Plain NEON multiplies so slowly that expanding costs little beside it.
#if !defined(CIRCLET_ISA_NEON)

// kRows rows by a whole panel.
template <int kBits, int kRows>
class FieldTile {
 public:
  static HWY_NOINLINE void Multiply(const PanelProduct& product, int first, int32_t* sums) {
    FieldTile tile(product.rows, first);
    const int8_t* lines = product.panel.data;
    const ptrdiff_t end = ptrdiff_t{product.rows.segment_groups} * 4;
    for (ptrdiff_t at = 0; at != end; at += 4 * kStepGroups, lines += kStepBytes) {
      // Arm has few slots for loads, and its prefetcher fills in the lines between.
      CIRCLET_UNROLL for (int i = 0; i < (HWY_ARCH_ARM ? 1 : kStepBytes); i += kCompressedLine) {
        PrefetchAhead(lines + i);
      }
      tile.AddGroups(lines, at, std::make_integer_sequence<int, kStepGroups>());
    }
    CIRCLET_UNROLL for (int i = 0; i < kRows * kVectors; ++i) {
      const int r = i / kVectors, v = i % kVectors;
      const VI32 terms = hn::LoadU(kI32, product.column_terms + v * kLanes) +
                         hn::Set(kI32, product.row_terms[first + r]);
      hn::Store(tile.Row(r, v) + terms, kI32, sums + (first * kVectors + i) * kLanes);
    }
  }

 private:
  static constexpr int kVectors = DotLayoutOf(kTargetIsa).panel_vectors;
  // A step takes whole lines, even of 2 bits.
  static constexpr int kStepGroups = std::max(4, 4 * kCompressedLine / kVectors / kVectorBytes);
  static constexpr int kStepBytes = kStepGroups * kVectors * kVectorBytes * kBits / 8;
  static_assert(kFieldGroups % kStepGroups == 0);
  // With smmla, a vector of sums is a square of two rows and two columns.
  static constexpr bool kSquares = Has(kTargetIsa, Feature::kI8mm);
  static constexpr int kSumRows = kSquares ? (kRows + 1) / 2 * 2 : kRows;

  HWY_INLINE FieldTile(const PatchRows& rows, int first) {
    CIRCLET_UNROLL for (int r = 0; r < kSumRows; ++r) {
      rows_[r] = rows.data + rows.row_offsets[first + std::min(r, kRows - 1)];
      CIRCLET_UNROLL for (VI32& sum : sums_[r]) sum = hn::Zero(kI32);
    }
  }

  template <int... kGroups>
  HWY_INLINE void AddGroups(const int8_t* lines, ptrdiff_t at,
                            std::integer_sequence<int, kGroups...>) {
    (AddGroup<kGroups>(lines, at, std::make_integer_sequence<int, kVectors>()), ...);
  }

  template <int kGroupIndex, int... kVector>
  HWY_INLINE void AddGroup(const int8_t* lines, ptrdiff_t at,
                           std::integer_sequence<int, kVector...>) {
    const VI32 weights[] = {
        hn::BitCast(kI32, LoadFields<kBits, kGroupIndex * kVectors + kVector>(lines))...};
    CIRCLET_UNROLL for (int r = 0; r < kSumRows; r += kSquares ? 2 : 1) {
#if defined(CIRCLET_ISA_NEON_I8MM)
      // Each two groups of a panel hold eight weights of its left columns, and then of its right.
      const int32x4_t even = Inputs(r, at), odd = Inputs(r + 1, at);
      const int32x4_t inputs = kGroupIndex < 2 ? LowerHalves(even, odd) : UpperHalves(even, odd);
      VI32* const sums = sums_[r + kGroupIndex % 2];
      ((sums[kVector].raw = Smmla(sums[kVector].raw, inputs, weights[kVector].raw)), ...);
#elif HWY_ARCH_ARM
      VI32* const sums = sums_[r];
      ((sums[kVector].raw =
            Sdot<kGroupIndex>(sums[kVector].raw, weights[kVector].raw, Inputs(r, at))),
       ...);
#else
      const VI32 inputs = BroadcastLane(rows_[r] + at + 4 * kGroupIndex);
      ((sums_[r][kVector] = Dot<4>(sums_[r][kVector], inputs, weights[kVector])), ...);
#endif
    }
  }

#if HWY_ARCH_ARM
  HWY_INLINE int32x4_t Inputs(int r, ptrdiff_t at) const {
    return vreinterpretq_s32_u8(vld1q_u8(rows_[r] + at));
  }
#endif

  HWY_INLINE VI32 Row(int r, int v) const {
#if defined(CIRCLET_ISA_NEON_I8MM)
    const VI32* const squares = sums_[r / 2 * 2 + v / 2] + v % 2 * 2;
    return VI32(r % 2 == 0 ? LowerHalves(squares[0].raw, squares[1].raw)
                           : UpperHalves(squares[0].raw, squares[1].raw));
#else
    return sums_[r][v];
#endif
  }

  const uint8_t* rows_[kSumRows];
  VI32 sums_[kSumRows][kVectors];
};

template <int kBits>
HWY_INLINE void MultiplyFieldsOf(const PanelProduct& product, int32_t* sums) {
  const int rows = product.rows.rows;
  int row = 0;
  for (; row + 4 <= rows; row += 4) FieldTile<kBits, 4>::Multiply(product, row, sums);
  if (rows & 2) FieldTile<kBits, 2>::Multiply(product, row, sums);
  if (rows & 1) FieldTile<kBits, 1>::Multiply(product, rows - 1, sums);
}

void MultiplyFields(const PanelProduct& product, int32_t* sums) {
  (product.panel.bits == 4 ? MultiplyFieldsOf<4> : MultiplyFieldsOf<2>)(product, sums);
}

#endif

CIRCLET_SIMD_END
