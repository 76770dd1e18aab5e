// The product of many rows with weights in blocks, by sdot or smmla: four rows by one panel.
//
// A vector of integer sums takes only 8 sdot or 4 smmla before it must be scaled, so the scaling
// decides the speed. Clearing, converting and two multiplications would hold the vector pipes five
// times, as scvtf counts twice. Here they are held twice, and loads do the rest:
//
//   sum   = bits of kRounder + products    which as a float is kRounder + products
//   term  = -kRounder * scale + sum * scale    fused, so exactly the rounded products * scale
//   total = total + term * the row's scale
//
// The first term of the second line comes with the expanded panel. It is exact, since a scale has
// 11 significant bits.
#pragma once

#include <cstddef>
#include <cstring>
#include <utility>

#include "backends/cpu/kernels/arm/instructions.h"
#include "backends/cpu/kernels/block_dot.h"
#include "backends/cpu/kernels/blocks.h"

CIRCLET_SIMD_BEGIN

// With smmla, a vector of sums is a square of two rows and two columns, and a vector of operands
// holds eight values of each of two rows or columns. With sdot it is one row by four columns.
constexpr bool kSquareSums = Has(kTargetIsa, Feature::kI8mm);
constexpr int kSumRows = kSquareSums ? 2 : 1;
constexpr int kArmTileRows = 4;

// One group of a tile's rows, which takes the place of their QuantizedGroups.
template <int kGroup>
struct ArrangedGroup {
  int8_t values[kArmTileRows * kGroup];
  float scales[2 * kArmTileRows];  // For each row of a vector of sums, in its lanes.
  float sums[kArmTileRows];
};

template <int kGroup>
void ArrangeTile(std::byte* tile, Index groups) {
  using Rows = QuantizedGroup<kGroup>[kArmTileRows];
  static_assert(sizeof(ArrangedGroup<kGroup>) == sizeof(Rows));
  constexpr int kVectors = kGroup / 16;
  for (; groups > 0; --groups, tile += sizeof(Rows)) {
    const Rows& rows = *reinterpret_cast<const Rows*>(tile);
    int32x4_t values[kArmTileRows][kVectors];
    float scales[kArmTileRows], sums[kArmTileRows];
    CIRCLET_UNROLL for (int r = 0; r < kArmTileRows; ++r) {
      CIRCLET_UNROLL for (int i = 0; i < kVectors; ++i) {
        values[r][i] = *reinterpret_cast<const Any16*>(rows[r].values + 16 * i);
      }
      std::memcpy(&scales[r], &rows[r].scale, sizeof(float));
      std::memcpy(&sums[r], &rows[r].sum, sizeof(float));
    }
    auto* to = reinterpret_cast<Any16*>(tile);
    CIRCLET_UNROLL for (int r = 0; r < kArmTileRows; r += kSumRows) {
      CIRCLET_UNROLL for (int i = 0; i < kVectors; ++i) {
        if constexpr (kSquareSums) {
          *to++ = LowerHalves(values[r][i], values[r + 1][i]);
          *to++ = UpperHalves(values[r][i], values[r + 1][i]);
        } else {
          *to++ = values[r][i];
        }
      }
    }
    auto* factors = reinterpret_cast<Any4*>(to);
    CIRCLET_UNROLL for (int i = 0; i < kArmTileRows * kSumRows; ++i) {
      factors[i] = scales[i / kSumRows];
    }
    CIRCLET_UNROLL for (int r = 0; r < kArmTileRows; ++r) factors[2 * kArmTileRows + r] = sums[r];
  }
}

// One group of the columns of a vector of sums. The factors are in those columns' lanes.
template <int kGroup, bool kHasMinimum>
struct ExpandedColumns {
  int32x4_t weights[kGroup / 4 / kSumRows];
  float32x4_t factors[kHasMinimum ? 3 : 2];  // The scale, -kRounder times it, and the minimum.
};

template <int kGroup, bool kHasMinimum>
class PanelTile {
 public:
  using Columns = ExpandedColumns<kGroup, kHasMinimum>;
  static constexpr int kColumnVectors = BlockPanel::kColumns / kLanes * kSumRows;
  static constexpr int kUnitBytes = BlockPanel::kUnit / kGroup * kColumnVectors * sizeof(Columns);

  static void Multiply(const BlockStrip& strip, const std::byte* tile, float* sums) {
    const Index groups = strip.units * (BlockPanel::kUnit / kGroup);
    for (const std::byte* panel : strip.panels) {
      PanelTile sum;
      const auto* columns = reinterpret_cast<const Columns*>(panel);
      const auto* rows = reinterpret_cast<const Rows*>(tile);
      const Rows* const end = rows + groups;
      do {
        sum.AddGroup(*rows, columns);
        columns += kColumnVectors;
      } while (++rows != end);
      sum.Store(sums);
      sums += BlockPanel::kColumns;
    }
  }

 private:
  using Rows = ArrangedGroup<kGroup>;
  static constexpr int kRowVectors = kArmTileRows / kSumRows;
  static constexpr int kInputs = kGroup / 16 * kSumRows;  // For each vector of rows.
  using Inputs = int32x4_t[kRowVectors][kInputs];

  HWY_INLINE PanelTile() {
    CIRCLET_UNROLL for (int i = 0; i < kColumnVectors * kRowVectors; ++i) {
      totals_[i / kRowVectors][i % kRowVectors] = vdupq_n_s32(0);
    }
  }

#if defined(CIRCLET_ISA_NEON_I8MM)

  // Two vectors of columns go together, for four chains of sums.
  HWY_INLINE void AddProducts(const Columns* columns, const Inputs& inputs, const float* scales) {
    const int32x4_t row_scales[] = {LoadInOrder(scales), LoadInOrder(scales + kLanes)};
    CIRCLET_UNROLL for (int first = 0; first < kColumnVectors; first += 2) {
      int32x4_t sums[2][kRowVectors];
      CIRCLET_UNROLL for (int i = 0; i < 4; ++i) sums[i / 2][i % 2] = LoadInOrder(kRounders);
      CIRCLET_UNROLL for (int i = 0; i < 2 * kInputs; ++i) {
        const int c = i % 2, k = i / 2;
        const int32x4_t weights = LoadInOrder(&columns[first + c].weights[k]);
        sums[c][0] = Smmla(sums[c][0], inputs[0][k], weights);
        sums[c][1] = Smmla(sums[c][1], inputs[1][k], weights);
      }
      CIRCLET_UNROLL for (int c = 0; c < 2; ++c) {
        const float32x4_t* factors = columns[first + c].factors;
        const int32x4_t scale = LoadInOrder(factors);
        const int32x4_t upper = Fmla(LoadInOrder(factors + 1), sums[c][0], scale);
        const int32x4_t lower = Fmla(LoadInOrder(factors + 1), sums[c][1], scale);
        totals_[first + c][0] = Fmla(totals_[first + c][0], upper, row_scales[0]);
        totals_[first + c][1] = Fmla(totals_[first + c][1], lower, row_scales[1]);
      }
    }
  }

#else

  // One statement for each vector of columns, since GCC would copy sums between registers. The sums
  // are v0 to v3. Each load is a step ahead of its use, for in-order cores.
  template <int kVector>
  HWY_INLINE void AddColumns(const Columns* columns, const Inputs& inputs, int32x4_t row_scales) {
    int32x4_t t0 = totals_[kVector][0], t1 = totals_[kVector][1], t2 = totals_[kVector][2],
              t3 = totals_[kVector][3];
    // clang-format off
#define CIRCLET_STEP(step, weights, next, half, lane)                      \
    "ldr q" #next ", [%[columns], %[at] + 16 * " #step " + 16]\n\t"        \
    "sdot v0.4s, v" #weights ".16b, %[" #half "0].4b[" #lane "]\n\t"       \
    "sdot v1.4s, v" #weights ".16b, %[" #half "1].4b[" #lane "]\n\t"       \
    "sdot v2.4s, v" #weights ".16b, %[" #half "2].4b[" #lane "]\n\t"       \
    "sdot v3.4s, v" #weights ".16b, %[" #half "3].4b[" #lane "]\n\t"
    asm volatile(
        "ldr q4, [%[columns], %[at]]\n\t"
        "ldr q0, %[rounders]\n\t"
        "ldr q1, %[rounders]\n\t"
        "ldr q2, %[rounders]\n\t"
        "ldr q3, %[rounders]\n\t"
        CIRCLET_STEP(0, 4, 5, a, 0) CIRCLET_STEP(1, 5, 4, a, 1)
        CIRCLET_STEP(2, 4, 5, a, 2) CIRCLET_STEP(3, 5, 4, a, 3)
        ".if %c[group] == 32\n\t"
        CIRCLET_STEP(4, 4, 5, b, 0) CIRCLET_STEP(5, 5, 4, b, 1)
        CIRCLET_STEP(6, 4, 5, b, 2) CIRCLET_STEP(7, 5, 4, b, 3)
        ".endif\n\t"
        // The last step has loaded the scale, which follows the weights, into v4.
        "ldr q5, [%[columns], %[start]]\n\t"
        "ldr q6, [%[columns], %[start]]\n\t"
        "fmla v5.4s, v0.4s, v4.4s\n\t"
        "ldr q0, [%[columns], %[start]]\n\t"
        "fmla v6.4s, v1.4s, v4.4s\n\t"
        "ldr q1, [%[columns], %[start]]\n\t"
        "fmla v0.4s, v2.4s, v4.4s\n\t"
        "fmla %[t0].4s, v5.4s, %[scales].s[0]\n\t"
        "fmla v1.4s, v3.4s, v4.4s\n\t"
        "fmla %[t1].4s, v6.4s, %[scales].s[1]\n\t"
        "fmla %[t2].4s, v0.4s, %[scales].s[2]\n\t"
        "fmla %[t3].4s, v1.4s, %[scales].s[3]"
        : [t0] "+w"(t0), [t1] "+w"(t1), [t2] "+w"(t2), [t3] "+w"(t3)
        : [a0] "w"(inputs[0][0]), [b0] "w"(inputs[0][kInputs - 1]),
          [a1] "w"(inputs[1][0]), [b1] "w"(inputs[1][kInputs - 1]),
          [a2] "w"(inputs[2][0]), [b2] "w"(inputs[2][kInputs - 1]),
          [a3] "w"(inputs[3][0]), [b3] "w"(inputs[3][kInputs - 1]),
          [scales] "w"(row_scales), [rounders] "Q"(kRounders), [group] "i"(kGroup),
          [columns] "r"(columns), [at] "i"(kVector * sizeof(Columns)),
          [start] "i"(kVector * sizeof(Columns) + offsetof(Columns, factors[1])),
          "m"(columns[kVector])
        : "v0", "v1", "v2", "v3", "v4", "v5", "v6");
#undef CIRCLET_STEP
    // clang-format on
    totals_[kVector][0] = t0, totals_[kVector][1] = t1, totals_[kVector][2] = t2,
    totals_[kVector][3] = t3;
    if constexpr (kVector + 1 < kColumnVectors)
      AddColumns<kVector + 1>(columns, inputs, row_scales);
  }

  HWY_INLINE void AddProducts(const Columns* columns, const Inputs& inputs, const float* scales) {
    AddColumns<0>(columns, inputs, LoadInOrder(scales));
  }

#endif

  HWY_INLINE void AddMinimums(const Columns* columns, const float* row_sums) {
    const int32x4_t sums = LoadInOrder(row_sums);
    CIRCLET_UNROLL for (int c = 0; c < kColumnVectors; ++c) {
      const int32x4_t minimum = LoadInOrder(&columns[c].factors[2]);
      if constexpr (kSquareSums) {
        totals_[c][0] = Fmla(totals_[c][0], minimum, vzip1q_s32(sums, sums));
        totals_[c][1] = Fmla(totals_[c][1], minimum, vzip2q_s32(sums, sums));
      } else {
        totals_[c][0] = FmlaLane<0>(totals_[c][0], minimum, sums);
        totals_[c][1] = FmlaLane<1>(totals_[c][1], minimum, sums);
        totals_[c][2] = FmlaLane<2>(totals_[c][2], minimum, sums);
        totals_[c][3] = FmlaLane<3>(totals_[c][3], minimum, sums);
      }
    }
  }

  HWY_INLINE void AddGroup(const Rows& rows, const Columns* columns) {
    Inputs inputs;
    CIRCLET_UNROLL for (int i = 0; i < kRowVectors * kInputs; ++i) {
      const int r = i % kRowVectors, k = i / kRowVectors;
      inputs[r][k] = LoadInOrder(rows.values + 16 * (r * kInputs + k));
    }
    AddProducts(columns, inputs, rows.scales);
    if constexpr (kHasMinimum) AddMinimums(columns, rows.sums);
  }

  HWY_INLINE void Store(float* sums) const {
    CIRCLET_UNROLL for (int i = 0; i < kArmTileRows * BlockPanel::kColumns / kLanes; ++i) {
      const int r = i % kArmTileRows, v = i / kArmTileRows;
      int32x4_t row = totals_[v * kSumRows][r / kSumRows];
      if constexpr (kSquareSums) {
        const int32x4_t right = totals_[2 * v + 1][r / 2];
        row = r % 2 == 0 ? LowerHalves(row, right) : UpperHalves(row, right);
      }
      vst1q_f32(sums + r * kStripColumns + v * kLanes, vreinterpretq_f32_s32(row));
    }
  }

  int32x4_t totals_[kColumnVectors][kRowVectors];  // Floats, in the type that asm statements take.
};

// Expands one group of four columns. Packed is the reader of a packed panel.
template <typename Packed, int kGroupIndex, typename Columns, int... kQuad>
HWY_INLINE void ExpandColumns(const std::byte* unit, int column, VF32 common, Columns* to,
                              std::integer_sequence<int, kQuad...>) {
  constexpr int kQuads = sizeof...(kQuad);
  const int32x4_t quads[] = {
      vreinterpretq_s32_u8((Packed::template Quad<kGroupIndex * kQuads + kQuad>(unit, column) -
                            hn::Set(kU8, BlockOffset(Packed::kFormat)))
                               .raw)...};
  CIRCLET_UNROLL for (int q = 0; q < kQuads; q += kSumRows) {
    if constexpr (kSquareSums) {
      to[0].weights[q / 2] = vzip1q_s32(quads[q], quads[q + 1]);
      to[1].weights[q / 2] = vzip2q_s32(quads[q], quads[q + 1]);
    } else {
      to[0].weights[q] = quads[q];
    }
  }
  const auto store = [&](int index, VF32 factor) CIRCLET_INLINE_LAMBDA {
    to[0].factors[index] = (kSquareSums ? hn::ConcatLowerLower(kF32, factor, factor) : factor).raw;
    if (kSquareSums) to[1].factors[index] = hn::ConcatUpperUpper(kF32, factor, factor).raw;
  };
  const VF32 scale = Packed::Factor(unit, kGroupIndex, column) * common;
  store(0, scale);
  store(1, scale * Splat(-kRounder));
  if constexpr (Packed::kFormat.has_minimum) {
    store(2, Packed::Factor(unit, Packed::kPanel.groups() + kGroupIndex, column) * common);
  }
}

template <typename Packed>
void ExpandForPanelTile(const std::byte* panel, Index units, std::byte* expanded) {
  constexpr CodeFormat kFormat = Packed::kFormat;
  using Tile = PanelTile<kFormat.group, kFormat.has_minimum>;
  constexpr std::make_integer_sequence<int, kFormat.group / 4> kEachQuad;
  const std::byte* unit = panel + Packed::kHeader;
  for (; units > 0; --units, unit += Packed::kUnitBytes, expanded += Tile::kUnitBytes) {
    auto* to = reinterpret_cast<typename Tile::Columns*>(expanded);
    CIRCLET_UNROLL for (int column = 0; column < BlockPanel::kColumns; column += kLanes) {
      const VF32 common = hn::Load(kF32, reinterpret_cast<const float*>(panel) + column);
      ExpandColumns<Packed, 0>(unit, column, common, to, kEachQuad);
      if constexpr (kFormat.group == 16) {
        ExpandColumns<Packed, 1>(unit, column, common, to + Tile::kColumnVectors, kEachQuad);
      }
      to += kSumRows;
    }
  }
}

CIRCLET_SIMD_END
