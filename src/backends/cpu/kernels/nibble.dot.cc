// 4-bit weights with a scale for each block, on the 8-bit dot product.
//
// Turning each weight into a float takes three instructions for a vector, which is too slow to keep
// up with memory. Instead each unit of the row becomes 24-bit integers under one scale, as precise
// as the largest of its floats, and their three bytes are multiplied apart. A group of kLanes units
// of weights is transposed to give each unit a lane, so that a unit's exact sum is converted and
// scaled only once.

#include <cfloat>

#include "backends/cpu/kernels/column_streams.h"
#include "backends/cpu/simd/registers.h"

CIRCLET_SIMD_BEGIN

constexpr int kBlocks = kVectorBytes / 16;
constexpr int kDigits = 3;
constexpr Index kUnitBytes = kUnit / 2;
// With this many steps, the top digit fits a byte and the sum of a unit fits 32 bits.
constexpr float kSteps = 127 << 16;

constexpr int UnitOfLane(int lane) { return lane % 4 * kBlocks + lane / 4; }

// The row's side of a group.
struct RowGroup {
  // For each word of a unit's weights, and the low and high nibbles of its bytes.
  int32_t digits[4][2][kDigits][kLanes];
  int32_t offsets[kLanes];  // The nibbles are multiplied as unsigned, and so 8 too high.
  float scales[kLanes];
  int32_t blocks[kLanes];  // From the first block on.
  alignas(kVectorBytes) Index first_unit;
  Index first_block;
};
static_assert(sizeof(RowGroup) <= 2 * kLanes * kUnit * sizeof(float));

// Fills in the digits, offsets and scales. Lanes that are not `active` count as zeros.
template <bool kGgml>
HWY_INLINE void SplitIntoDigits(const float* values, VI32 units, hn::Mask<decltype(kF32)> active,
                                RowGroup& group) {
  VF32 x[kUnit];
  VI32 magnitude = hn::BitCast(kI32, Splat(FLT_MIN));  // As integers, NaN is the largest.
  for (int i = 0; i < kUnit; ++i) {
    x[i] =
        hn::IfThenElseZero(active, hn::GatherIndex(kF32, values + i, units * hn::Set(kI32, kUnit)));
    magnitude = hn::Max(magnitude, hn::BitCast(kI32, hn::Abs(x[i])));
  }
  const VF32 largest = hn::BitCast(kF32, magnitude);
  const VI32 middle = hn::Set(kI32, 0x808080);
  VI32 sum = hn::Zero(kI32);
  for (int i = 0; i < 8; ++i) {
    const int word = i / 2, nibble = i % 2;
    VI32 digits[kDigits] = {hn::Zero(kI32), hn::Zero(kI32), hn::Zero(kI32)};
    for (int byte = 4 * word + 3; byte >= 4 * word; --byte) {
      const VF32 value = x[kGgml ? byte + kUnitBytes * nibble : 2 * byte + nibble];
      const VI32 steps = hn::NearestInt(value / largest * Splat(kSteps));
      const VI32 signed_bytes = (steps + middle) ^ middle;
      sum += steps;
      CIRCLET_UNROLL for (int d = 0; d < kDigits; ++d) {
        digits[d] = hn::ShiftLeft<8>(digits[d]) |
                    (hn::ShiftRightSame(signed_bytes, 8 * d) & hn::Set(kI32, 0xFF));
      }
    }
    for (int d = 0; d < kDigits; ++d) hn::Store(digits[d], kI32, group.digits[word][nibble][d]);
  }
  hn::Store(hn::Neg(hn::ShiftLeft<3>(sum)), kI32, group.offsets);
  const VF32 nan_unless_finite = largest * hn::Zero(kF32);
  const VF32 scales = largest / Splat(kSteps) + nan_unless_finite;
  // A unit of zeros must not get a subnormal scale, which is slow on some processors.
  hn::Store(hn::IfThenZeroElse(largest == Splat(FLT_MIN), scales), kF32, group.scales);
}

// The last group overlaps the one before, so that it stays within the column.
template <bool kGgml>
void Prepare(const float* values, Index depth, Index block, float* row) {
  const Index units = depth / kUnit, block_units = block / kUnit;
  auto* group = reinterpret_cast<RowGroup*>(row);
  for (Index done = 0; done < units; done += kLanes, ++group) {
    const Index first = std::max<Index>(std::min(done, units - kLanes), 0);
    group->first_unit = first;
    group->first_block = first / block_units;
    HWY_ALIGN int32_t places[kLanes];
    HWY_ALIGN float active[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) {
      const Index unit = first + UnitOfLane(lane), present = std::min(unit, units - 1);
      active[lane] = unit >= done && unit < units ? 1 : 0;
      places[lane] = static_cast<int32_t>(present - first);
      group->blocks[lane] = static_cast<int32_t>(present / block_units - group->first_block);
    }
    SplitIntoDigits<kGgml>(values + first * kUnit, hn::Load(kI32, places),
                           hn::Load(kF32, active) == Splat(1), *group);
  }
}

// Block b is the 16 bytes at from + b * stride.
template <int kCount>
HWY_INLINE auto LoadBlocks(const uint8_t* from, Index stride) {
  constexpr hn::FixedTag<uint8_t, 16 * kCount> d;
  if constexpr (kCount == 1) {
    return hn::LoadU(d, from);
  } else {
    return hn::Combine(d, LoadBlocks<kCount / 2>(from + kCount / 2 * stride, stride),
                       LoadBlocks<kCount / 2>(from, stride));
  }
}

// Sums of products of nibbles and digits. Eight of those in each half of a lane fit 16 bits.
#if defined(CIRCLET_MULTIPLIES_WORDS)
using DigitSums = VI16;
HWY_INLINE VI16 AddProducts(VI16 sums, VI32 nibbles, VI32 digits) {
  sums += MultiplyBytePairs(nibbles, digits);
  KeepInRegister(sums);
  return sums;
}
HWY_INLINE VI32 JoinDigits(const VI16 (&sums)[kDigits]) {
  const VI16 one = hn::Set(kI16, 1), base = hn::Set(kI16, 256);
  return MultiplyPairs(sums[0], one) +
         hn::ShiftLeft<8>(MultiplyPairs(sums[1], one) + MultiplyPairs(sums[2], base));
}
#else
using DigitSums = VI32;
HWY_INLINE VI32 AddProducts(VI32 sums, VI32 nibbles, VI32 digits) {
  return Dot(sums, nibbles, digits);
}
HWY_INLINE VI32 JoinDigits(const VI32 (&sums)[kDigits]) {
  return sums[0] + hn::ShiftLeft<8>(sums[1]) + hn::ShiftLeft<16>(sums[2]);
}
#endif

template <bool kGgml>
struct Groups {
  static constexpr Index kHeader = kGgml ? kGgmlHeader : 0;
  static constexpr Index kStride = kHeader + kUnitBytes;

  // The dot product of each unit, without the weights' scale.
  static HWY_INLINE VF32 DotUnits(const std::byte* units, const RowGroup& row) {
    VI32 words[4];
    CIRCLET_UNROLL for (int i = 0; i < 4; ++i) {
      const auto* from = reinterpret_cast<const uint8_t*>(units + i * kBlocks * kStride + kHeader);
      words[i] = hn::BitCast(kI32, kGgml ? LoadBlocks<kBlocks>(from, kStride)
                                         : hn::LoadU(kU8, from) ^ hn::Set(kU8, 0x88));
    }
    TransposeBlocks(words);
    DigitSums sums[kDigits];
    CIRCLET_UNROLL for (DigitSums& sum : sums) sum = hn::Zero(hn::DFromV<DigitSums>());
    CIRCLET_UNROLL for (int i = 0; i < 8; ++i) {
      const VI32 word = i % 2 == 0 ? words[i / 2] : hn::ShiftRight<4>(words[i / 2]);
      const VI32 nibbles = word & hn::Set(kI32, 0x0F0F0F0F);
      CIRCLET_UNROLL for (int d = 0; d < kDigits; ++d) {
        sums[d] = AddProducts(sums[d], nibbles, hn::Load(kI32, row.digits[i / 2][i % 2][d]));
      }
    }
    return hn::ConvertTo(kF32, JoinDigits(sums) + hn::Load(kI32, row.offsets)) *
           hn::Load(kF32, row.scales);
  }

  static HWY_INLINE VF32 HeaderScales(const std::byte* units) {
    HWY_ALIGN uint16_t halves[kLanes];
    CIRCLET_UNROLL for (int lane = 0; lane < kLanes; ++lane) {
      halves[lane] = HalfAt(units + UnitOfLane(lane) * kStride);
    }
    return WidenHalves(hn::Load(hn::FixedTag<uint16_t, kLanes>(), halves));
  }

  // `scales` are those of the column, and `available` of them may be read.
  static HWY_INLINE VF32 BlockScales(const float* scales, Index available, const RowGroup& row) {
    return hn::TableLookupLanes(
        LoadUpTo(kF32, scales + row.first_block, available - row.first_block),
        hn::IndicesFromVec(kF32, hn::Load(kI32, row.blocks)));
  }

  static void Multiply(const VectorProduct& given) {
    const VectorProduct product = given;
    const Index units = product.depth / kUnit, blocks = product.depth / product.block;
    const auto* const first = static_cast<const RowGroup*>(product.row);
    const RowGroup* const end = first + DivideUp(units, kLanes);
    std::byte padded[kStreams][kLanes * kStride];  // For columns that are shorter than a group.
    if (units < kLanes) std::memset(padded, 0, sizeof(padded));
    const auto add = [&](const Index* columns, VF32* totals) CIRCLET_INLINE_LAMBDA {
      const std::byte* weights[kStreams];
      CIRCLET_UNROLL for (int s = 0; s < kStreams; ++s) {
        weights[s] = product.weights + columns[s] * units * kStride;
        if (units >= kLanes) continue;
        std::memcpy(padded[s], weights[s], units * kStride);
        weights[s] = padded[s];
      }
      for (const RowGroup* row = first; row != end; ++row) {
        CIRCLET_UNROLL for (int s = 0; s < kStreams; ++s) {
          Advance(row, 0);  // Otherwise GCC copies the group to the stack, to share its loads.
          const std::byte* group = weights[s] + row->first_unit * kStride;
          CIRCLET_UNROLL for (Index at = 0; at < kLanes * kStride; at += kLine) {
            PrefetchAhead(group + at);
          }
          const VF32 scales = kGgml
                                  ? HeaderScales(group)
                                  : BlockScales(product.scales + columns[s] * blocks,
                                                (product.columns.end - columns[s]) * blocks, *row);
          totals[s] = hn::MulAdd(DotUnits(group, *row), scales, totals[s]);
        }
      }
    };
    SumColumns<float>(product.columns, product.output, add);
    FinishColumns(product, [](VF32 sums, Index, size_t) CIRCLET_INLINE_LAMBDA { return sums; });
  }
};

constexpr hybrid::NibbleKernels kKernels = {.block_int4 = {Prepare<false>, Groups<false>::Multiply},
                                            .ggml_q4 = {Prepare<true>, Groups<true>::Multiply}};

CIRCLET_SIMD_END
CIRCLET_EXPORT_KERNELS(hybrid::NibbleKernels, kKernels)
