#include "backends/cpu/kernels/byte_table.h"

#include <algorithm>

#include "backends/cpu/kernels/integer_lanes.h"
#include "backends/cpu/simd/loops.h"

CIRCLET_SIMD_BEGIN

// Looks up 2^kBits entries: a byte shuffle takes the low four bits, and the others choose a
// shuffle.
template <int kBits>
HWY_INLINE VU8 LookUpBits(const uint8_t* table, VU8 low_bits, const hn::Mask<decltype(kU8)>* set) {
  if constexpr (kBits == 4) {
    return hn::TableLookupBytes(hn::LoadDup128(kU8, table), low_bits);
  } else {
    return hn::IfThenElse(set[kBits - 5],
                          LookUpBits<kBits - 1>(table + (1 << (kBits - 1)), low_bits, set),
                          LookUpBits<kBits - 1>(table, low_bits, set));
  }
}

#if HWY_ARCH_ARM_A64
// Each instruction takes a quarter of the table, and gives zero for the other indices.
class ShuffledTable {
 public:
  HWY_INLINE explicit ShuffledTable(const uint8_t* table) {
    CIRCLET_UNROLL for (int i = 0; i < 16; ++i) parts_[i] = vld1q_u8(table + 16 * i);
  }

  HWY_INLINE VU8 operator()(VU8 index) const {
    uint8x16_t at0 = index.raw, at1 = at0 ^ 64, at2 = at0 ^ 128, at3 = at0 ^ 192;
    // A quarter needs four registers in a row. Unless they are named, GCC loads them for each use.
    // clang-format off
    register uint8x16_t
        a asm("v16") = parts_[0], b asm("v17") = parts_[1], c asm("v18") = parts_[2],
        d asm("v19") = parts_[3], e asm("v20") = parts_[4], f asm("v21") = parts_[5],
        g asm("v22") = parts_[6], h asm("v23") = parts_[7], i asm("v24") = parts_[8],
        j asm("v25") = parts_[9], k asm("v26") = parts_[10], l asm("v27") = parts_[11],
        m asm("v28") = parts_[12], n asm("v29") = parts_[13], o asm("v30") = parts_[14],
        p asm("v31") = parts_[15];
    // clang-format on
    asm("tbl %0.16b, {v16.16b - v19.16b}, %0.16b\n\t"
        "tbl %1.16b, {v20.16b - v23.16b}, %1.16b\n\t"
        "tbl %2.16b, {v24.16b - v27.16b}, %2.16b\n\t"
        "tbl %3.16b, {v28.16b - v31.16b}, %3.16b"
        : "+&w"(at0), "+&w"(at1), "+&w"(at2), "+&w"(at3)
        : "w"(a), "w"(b), "w"(c), "w"(d), "w"(e), "w"(f), "w"(g), "w"(h), "w"(i), "w"(j), "w"(k),
          "w"(l), "w"(m), "w"(n), "w"(o), "w"(p));
    return VU8((at0 | at1) | (at2 | at3));
  }

 private:
  uint8x16_t parts_[16];
};
#elif HWY_ARCH_ARM_V7
// Each instruction takes an eighth of the table, and leaves the other indices' lanes alone.
class ShuffledTable {
 public:
  HWY_INLINE explicit ShuffledTable(const uint8_t* table) : table_(table) {}

  HWY_INLINE VU8 operator()(VU8 index) const {
    uint8x16_t at = index.raw;
    uint8x8_t low = vdup_n_u8(0), high = low;
    for (const uint8_t* part = table_; part != table_ + 256; part += 32, at -= 32) {
      const uint8x8x4_t entries = {
          {vld1_u8(part), vld1_u8(part + 8), vld1_u8(part + 16), vld1_u8(part + 24)}};
      low = vtbx4_u8(low, entries, vget_low_u8(at));
      high = vtbx4_u8(high, entries, vget_high_u8(at));
    }
    return VU8(vcombine_u8(low, high));
  }

 private:
  const uint8_t* table_;
};
#else
class ShuffledTable {
 public:
  HWY_INLINE explicit ShuffledTable(const uint8_t* table) : table_(table) {}

  HWY_INLINE VU8 operator()(VU8 index) const {
    hn::Mask<decltype(kU8)> set[4];
    CIRCLET_UNROLL for (int bit = 0; bit < 4; ++bit) {
      set[bit] = hn::TestBit(index, hn::Set(kU8, static_cast<uint8_t>(16 << bit)));
    }
    return LookUpBits<8>(table_, index & hn::Set(kU8, 15), set);
  }

 private:
  const uint8_t* table_;
};
#endif

#if HWY_TARGET == HWY_AVX3
// VBMI looks up half of the table in one instruction. It is written in assembly so that the
// compiler cannot use the extension anywhere else in this file.
class PermutedTable {
 public:
  HWY_INLINE explicit PermutedTable(const uint8_t* table) {
    CIRCLET_UNROLL for (Index i = 0; i < 4; ++i) quarters_[i] = hn::LoadU(kU8, table + 64 * i);
  }

  HWY_INLINE VU8 operator()(VU8 index) const {
    VU8 low = index, high = index;
    asm("vpermi2b %2, %1, %0" : "+v"(low.raw) : "v"(quarters_[0].raw), "v"(quarters_[1].raw));
    asm("vpermi2b %2, %1, %0" : "+v"(high.raw) : "v"(quarters_[2].raw), "v"(quarters_[3].raw));
    return hn::IfThenElse(hn::TestBit(index, hn::Set(kU8, 0x80)), high, low);
  }

 private:
  VU8 quarters_[4];
};
#else
using PermutedTable = ShuffledTable;
#endif

template <typename Table>
void LookUp(const uint8_t* entries, const uint8_t* in, uint8_t* out, const BinaryRuns& given) {
  const BinaryRuns runs = given;
  const Table table(entries);
  for (Index run = 0; run < runs.runs; ++run, in += runs.a_stride, out += runs.out_stride) {
    // Their shuffles are no faster than plain loads.
    if constexpr (kTargetIsa == Isa::kSse4 || HWY_ARCH_ARM_V7) {
#pragma GCC unroll 4
      for (ptrdiff_t i = 0, count = runs.count; i < count; ++i) out[i] = entries[in[i]];
    } else {
      // Arm's cores look too few instructions ahead to overlap the turns of a loop by themselves.
      const Index paired = HWY_ARCH_ARM ? runs.count & -(2 * kVectorBytes) : 0;
      for (Index i = 0; i < paired; i += 2 * kVectorBytes) {
        const VU8 first = table(hn::LoadU(kU8, in + i));
        const VU8 second = table(hn::LoadU(kU8, in + i + kVectorBytes));
        hn::StoreU(first, kU8, out + i);
        hn::StoreU(second, kU8, out + i + kVectorBytes);
      }
      ForEachVector<kVectorBytes>(
          runs.count - paired, [&](size_t i, size_t n) CIRCLET_INLINE_LAMBDA {
            StoreUpTo(table(LoadUpTo(kU8, in + paired + i, n)), kU8, out + paired + i, n);
          });
    }
  }
}

HWY_INLINE VU8 OnlyFirst(VU8 v, size_t count) {
  return count == kVectorBytes ? v : hn::IfThenElseZero(hn::FirstN(kU8, count), v);
}

template <typename Table>
SoftmaxSum SumTerms(const SoftmaxRow& given, const uint8_t* terms) {
  constexpr hn::FixedTag<uint64_t, kLanes / 2> kSums;
  const SoftmaxRow row = given;
  const VU8 flip = hn::Set(kU8, row.flip);
  VU8 most = hn::Zero(kU8);
  ForEachVector<kVectorBytes>(row.count, [&](size_t i, size_t n) CIRCLET_INLINE_LAMBDA {
    most = hn::Max(most, OnlyFirst(LoadUpTo(kU8, row.data + i, n) ^ flip, n));
  });
  most = hn::Max(most, hn::ShiftRightBytes<1>(kU8, most));
  most = hn::Max(most, hn::ShiftRightBytes<2>(kU8, most));
  const auto largest = static_cast<uint8_t>(
      hn::GetLane(hn::MaxOfLanes(kI32, hn::BitCast(kI32, most) & SplatInt(0xFF))) ^ row.flip);

  const VU8 top = hn::Set(kU8, largest);
  const Table low(terms), middle(terms + 256), high(terms + 512);
  auto lows = hn::Zero(kSums), middles = lows, highs = lows;
  ForEachVector<kVectorBytes>(row.count, [&](size_t i, size_t n) CIRCLET_INLINE_LAMBDA {
    const VU8 distance = top - LoadUpTo(kU8, row.data + i, n);
    lows += hn::SumsOf8(OnlyFirst(low(distance), n));
    middles += hn::SumsOf8(OnlyFirst(middle(distance), n));
    highs += hn::SumsOf8(OnlyFirst(high(distance), n));
  });
  const auto sums = lows + hn::ShiftLeft<8>(middles) + hn::ShiftLeft<16>(highs);
  return {largest, static_cast<int64_t>(hn::GetLane(hn::SumOfLanes(kSums, sums)))};
}

template <typename Table>
void Normalize(const SoftmaxRow& given, uint8_t largest, const int32_t* exps, Multiplier normalizer,
               uint8_t* out) {
  const SoftmaxRow row = given;
  const VI32 mantissa = SplatInt(normalizer.mantissa), flip = SplatInt(row.flip);
  const int shift = std::min(-normalizer.shift - 1, 31);  // Leaves a bit to round by.
  HWY_ALIGN uint8_t results[256];
  for (int distance = 0; distance < 256; distance += kLanes) {
    const VI32 share = HighProduct(hn::LoadU(kI32, exps + distance), mantissa);
    const VI32 steps = hn::ShiftRight<1>(hn::ShiftRightSame(share, shift) + SplatInt(1));
    StoreLanes(hn::Min(steps, SplatInt(255)) ^ flip, results + distance, kLanes);
  }
  const Table table(results);
  const VU8 top = hn::Set(kU8, largest);
  ForEachVector<kVectorBytes>(row.count, [&](size_t i, size_t n) CIRCLET_INLINE_LAMBDA {
    StoreUpTo(table(top - LoadUpTo(kU8, row.data + i, n)), kU8, out + i, n);
  });
}

template <typename Table>
constexpr TableKernels kKernelsWith = {LookUp<Table>, SumTerms<Table>, Normalize<Table>};
constexpr TableVariants kVariants = {kKernelsWith<ShuffledTable>, kKernelsWith<PermutedTable>};

CIRCLET_SIMD_END

CIRCLET_EXPORT_KERNELS(TableVariants, kVariants)
