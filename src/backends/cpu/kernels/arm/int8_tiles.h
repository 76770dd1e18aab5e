// The register tiles of the 8-bit GEMM on NEON, sdot and i8mm. Sums take half of the registers.
//
// An in-order core stalls on loads that come together, or just before their use. So each operand is
// replaced as soon as it has been used, by one that the next turn of the loop needs if there is
// one.
#pragma once

#include <algorithm>

#include "backends/cpu/kernels/arm/instructions.h"
#include "backends/cpu/kernels/intrinsics.h"

CIRCLET_SIMD_BEGIN

// A tile whose vector v of row r holds columns 4v to 4v + 3.
template <int kRowCount, int kVectorCount>
struct RowTile {
  static constexpr int kRows = kRowCount, kVectors = kVectorCount;
  static constexpr bool kSquares = false;

  HWY_INLINE void Start(const int32_t* column_terms, const int32_t* row_terms) {
    CIRCLET_UNROLL for (int i = 0; i < kRows * kVectors; ++i) {
      sums[i / kVectors][i % kVectors] = LoadInOrder(column_terms + i % kVectors * kLanes);
    }
    if (HWY_LIKELY(row_terms == nullptr)) return;
    CIRCLET_UNROLL for (int i = 0; i < kRows * kVectors; ++i) {
      int32x4_t& sum = sums[i / kVectors][i % kVectors];
      sum = vaddq_s32(sum, vdupq_n_s32(row_terms[i / kVectors]));
    }
  }
  HWY_INLINE int32x4_t Row(int r, int v) const { return sums[r][v]; }

  int32x4_t sums[kRows][kVectors];
};

#if defined(CIRCLET_ISA_NEON)

// A vector of weights holds the first two of a group for four columns, and then the last two.
// With kJoins, two products are added in 16 bits, which is exact unless a weight is -128.
template <int kRows, int kVectors, bool kJoins>
struct PairTile : RowTile<kRows, kVectors> {
  // Rows that go together, so that four products are under way.
  static constexpr int kBatch = std::min(kRows, kVectors <= 2 ? 4 / kVectors : 1);

  static constexpr int kProducts = kBatch * kVectors;

  struct Operands {
    const uint8_t* rows[kRows];
    int32x4_t weights[kVectors], first[kBatch], second[kBatch];
  };

  // Repeats the first or the second pair of a group, for the rows from `row` on. 32-bit Arm loads
  // both at once, into the halves of one register.
  template <bool kSecond>
  static HWY_INLINE void LoadPairs(Operands& operands, int row) {
    if constexpr (HWY_ARCH_ARM_V7 && !kSecond) return;
    CIRCLET_UNROLL for (int i = 0; i < kBatch; ++i) {
      const uint8_t* from = operands.rows[row + i];
      int32x4_t pair;
#if HWY_ARCH_ARM_V7
      asm volatile("vld2.16 {%e0[], %f0[]}, [%1]!" : "=w"(pair), "+r"(from));
      operands.first[i] = pair;
#else
      asm volatile("ld1r {%0.8h}, [%1], #2"
                   : "=w"(pair), "+r"(from)
                   : "Q"(*reinterpret_cast<const Any2*>(from)));
#endif
      operands.rows[row + i] = from;
      (kSecond ? operands.second : operands.first)[i] = pair;
    }
  }

  // `next` has the weights of the next group, if kContinues.
  template <bool kContinues>
  HWY_INLINE void AddGroup(Operands& operands, const int8_t* next) {
    CIRCLET_UNROLL for (int r = 0; r < kRows; r += kBatch) {
      const bool last = r + kBatch == kRows;
      int32x4_t products[kProducts];
      const auto accumulate = [&](int i) CIRCLET_INLINE_LAMBDA {
        int32x4_t& sum = this->sums[r + i / kVectors][i % kVectors];
        sum = Sadalp(sum, products[i], products[i]);
      };
      CIRCLET_UNROLL for (int i = 0; i < kProducts; ++i) {
        products[i] =
            Smull(int32x4_t{}, operands.weights[i % kVectors], operands.first[i / kVectors]);
      }
      if (kContinues || !last) LoadPairs<false>(operands, (r + kBatch) % kRows);
      CIRCLET_UNROLL for (int i = 0; !kJoins && i < kProducts; ++i) accumulate(i);
      CIRCLET_UNROLL for (int i = 0; i < 2 * kProducts; ++i) {
        if (i < kProducts) {
          const int32x4_t a = operands.weights[i % kVectors], b = operands.second[i / kVectors];
          products[i] = kJoins ? Smlal2(products[i], a, b) : Smull2(int32x4_t{}, a, b);
        } else {
          accumulate(i - kProducts);
        }
        const int since = i - (kProducts - kVectors);
        if (kContinues && last && since >= 0 && since % 2 == 0 && since / 2 < kVectors)
          operands.weights[since / 2] = LoadInOrder(next + 16 * (since / 2));
        if ((kContinues || !last) && i == (last ? 2 * kProducts - 1 : kProducts - 1))
          LoadPairs<true>(operands, (r + kBatch) % kRows);
      }
    }
  }

  // Takes the bytes [at, end) of each row.
  HWY_INLINE void Add(const uint8_t* const* rows, ptrdiff_t at, ptrdiff_t end,
                      const int8_t*& panel) {
    Operands operands;
    CIRCLET_UNROLL for (int r = 0; r < kRows; ++r) operands.rows[r] = rows[r] + at;
    LoadPairs<false>(operands, 0);
    CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) operands.weights[v] =
        LoadInOrder(panel + 16 * v);
    LoadPairs<true>(operands, 0);
    const uint8_t* const stop = rows[0] + end;
    for (panel += 16 * kVectors; operands.rows[0] != stop; panel += 16 * kVectors)
      AddGroup<true>(operands, panel);
    AddGroup<false>(operands, nullptr);
  }
};

void ArrangePanel(int8_t* panel, Index vectors, Index groups) {
  static constexpr uint8_t kOrder[16] = {0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15};
  const uint8x16_t order = vld1q_u8(kOrder);
  for (int8_t* at = panel; at != panel + 16 * vectors * groups; at += 16) {
    vst1q_s8(at, vqtbl1q_s8(vld1q_s8(at), order));
  }
}

#elif defined(CIRCLET_ISA_NEON_DOT)

template <int kRows, int kVectors>
struct DotTile : RowTile<kRows, kVectors> {
  // The vectors of weights that a turn starts with. It loads the others as it goes.
  static constexpr int kEarly = kVectors / 2;

  struct Operands {
    int32x4_t inputs[kRows], weights[kVectors];
  };

  template <int kGroups>
  static HWY_INLINE void Load(const uint8_t* const* rows, ptrdiff_t at, const int8_t* panel,
                              Operands& operands) {
    CIRCLET_UNROLL for (int v = 0; v < kEarly; ++v) operands.weights[v] =
        LoadInOrder(panel + 16 * v);
    CIRCLET_UNROLL for (int r = 0; r < kRows; ++r) {
      operands.inputs[r] = LoadInOrder<4 * kGroups>(rows[r] + at);
    }
  }

  // With kContinues, it leaves the operands of the 16 bytes that start at `next`. To free its
  // inputs one by one, that last group takes its later vectors a row at a time.
  template <int kGroups, bool kContinues, int kIndex = 0>
  HWY_INLINE void AddGroups(const uint8_t* const* rows, ptrdiff_t next, const int8_t* panel,
                            Operands& operands) {
    constexpr bool kLast = kIndex + 1 == kGroups;
    constexpr int kByColumn = kLast && kContinues ? kEarly : kVectors;
    const auto add = [&](int r, int v) CIRCLET_INLINE_LAMBDA {
      this->sums[r][v] = Sdot<kIndex>(this->sums[r][v], operands.weights[v], operands.inputs[r]);
    };
    const auto load = [&](int group, int v) CIRCLET_INLINE_LAMBDA {
      operands.weights[v] = LoadInOrder(panel + 16 * (group * kVectors + v));
    };
    CIRCLET_UNROLL for (int v = 0; v < kByColumn; ++v) {
      CIRCLET_UNROLL for (int r = 0; r < kRows; ++r) {
        if (kIndex == 0 && v + kEarly < kVectors && r == (kEarly > 0 ? kRows / 2 : 0))
          load(0, v + kEarly);
        add(r, v);
      }
      if (kContinues || !kLast) load(kIndex + 1, v);
    }
    CIRCLET_UNROLL for (int r = 0; kByColumn < kVectors && r < kRows; ++r) {
      CIRCLET_UNROLL for (int v = kByColumn; v < kVectors; ++v) add(r, v);
      operands.inputs[r] = LoadInOrder(rows[r] + next);
    }
    if constexpr (!kLast) AddGroups<kGroups, kContinues, kIndex + 1>(rows, next, panel, operands);
  }

  template <int kGroups, bool kContinues = false>
  HWY_INLINE void Turn(const uint8_t* const* rows, ptrdiff_t& at, const int8_t*& panel,
                       Operands& operands) {
    at += 4 * kGroups;
    asm("" : "+r"(at));  // Otherwise GCC may give each row a pointer of its own to advance.
    AddGroups<kGroups, kContinues>(rows, at, panel, operands);
    panel += 16 * kGroups * kVectors;
  }

  template <int kGroups>
  HWY_INLINE void Step(const uint8_t* const* rows, ptrdiff_t& at, const int8_t*& panel) {
    Operands operands;
    Load<kGroups>(rows, at, panel, operands);
    Turn<kGroups>(rows, at, panel, operands);
  }

  // Takes the bytes [at, end) of each row.
  HWY_INLINE void Add(const uint8_t* const* rows, ptrdiff_t at, ptrdiff_t end,
                      const int8_t*& panel) {
    if (at <= end - 16) {
      Operands operands;
      Load<4>(rows, at, panel, operands);
      while (at <= end - 32) Turn<4, true>(rows, at, panel, operands);
      Turn<4>(rows, at, panel, operands);
    }
    if (at == end) return;
    if (at <= end - 8) Step<2>(rows, at, panel);
    if (at != end) Step<1>(rows, at, panel);
  }
};

#else

// For every two groups, a vector of weights holds eight for each of two columns.
void ArrangePanel(int8_t* panel, Index vectors, Index groups) {
  auto* words = reinterpret_cast<int32_t*>(panel);
  for (Index g = 0; g < groups; g += 2, words += 2 * vectors * kLanes) {
    int32x4x2_t pairs[4];
    for (Index v = 0; v < vectors; ++v) {
      pairs[v] = {{vld1q_s32(words + v * kLanes), vld1q_s32(words + (vectors + v) * kLanes)}};
    }
    for (Index v = 0; v < vectors; ++v) vst2q_s32(words + 2 * v * kLanes, pairs[v]);
  }
}

// Each vector of sums is a square of two rows and two columns. So the column terms that Start takes
// hold each pair twice.
template <int kRowCount, int kVectorCount>
struct SquareTile {
  static constexpr int kRows = kRowCount, kVectors = kVectorCount;
  static constexpr int kPairs = kRows / 2, kColumnPairs = 2 * kVectors;
  static constexpr bool kSquares = true;

  HWY_INLINE void Start(const int32_t* column_terms, const int32_t* row_terms) {
    CIRCLET_UNROLL for (int i = 0; i < kPairs * kColumnPairs; ++i) {
      sums[i / kColumnPairs][i % kColumnPairs] =
          LoadInOrder(column_terms + i % kColumnPairs * kLanes);
    }
    if (HWY_LIKELY(row_terms == nullptr)) return;
    CIRCLET_UNROLL for (int p = 0; p < kPairs; ++p) {
      const int32x4_t terms =
          vcombine_s32(vdup_n_s32(row_terms[2 * p]), vdup_n_s32(row_terms[2 * p + 1]));
      CIRCLET_UNROLL for (int32x4_t& sum : sums[p]) sum = vaddq_s32(sum, terms);
    }
  }

  HWY_INLINE void AddEight(const int32x4_t (&inputs)[kPairs], const int8_t*& panel) {
    constexpr int kAhead = std::min(kColumnPairs, 4);
    int32x4_t weights[kColumnPairs];
    CIRCLET_UNROLL for (int c = 0; c < kAhead; ++c) weights[c] = LoadInOrder(panel + 16 * c);
    CIRCLET_UNROLL for (int c = 0; c < kColumnPairs; ++c) {
      CIRCLET_UNROLL for (int p = 0; p < kPairs; ++p) {
        sums[p][c] = Smmla(sums[p][c], inputs[p], weights[c]);
      }
      if (c + kAhead < kColumnPairs) weights[c + kAhead] = LoadInOrder(panel + 16 * (c + kAhead));
    }
    panel += 16 * kColumnPairs;
  }

  template <int kBytes>
  HWY_INLINE void Step(const uint8_t* const* rows, ptrdiff_t& at, const int8_t*& panel) {
    int32x4_t lower[kPairs], upper[kPairs];
    CIRCLET_UNROLL for (int p = 0; p < kPairs; ++p) {
      const int32x4_t even = LoadInOrder<kBytes>(rows[2 * p] + at);
      const int32x4_t odd = LoadInOrder<kBytes>(rows[2 * p + 1] + at);
      lower[p] = LowerHalves(even, odd);
      upper[p] = UpperHalves(even, odd);
    }
    AddEight(lower, panel);
    if constexpr (kBytes == 16) AddEight(upper, panel);
    at += kBytes;
    asm("" : "+r"(at));  // Otherwise GCC may give each row a pointer of its own to advance.
  }

  // Takes the bytes [at, end) of each row.
  HWY_INLINE void Add(const uint8_t* const* rows, ptrdiff_t at, ptrdiff_t end,
                      const int8_t*& panel) {
    while (at <= end - 16) Step<16>(rows, at, panel);
    if (at != end) Step<8>(rows, at, panel);
  }

  HWY_INLINE int32x4_t Row(int r, int v) const {
    const int32x4_t left = sums[r / 2][2 * v], right = sums[r / 2][2 * v + 1];
    return r % 2 == 0 ? LowerHalves(left, right) : UpperHalves(left, right);
  }

  int32x4_t sums[kPairs][kColumnPairs];
};

// One row, as the upper one of squares whose lower row is zero.
template <int kVectors>
struct HalfSquareTile : RowTile<1, kVectors> {
  HWY_INLINE void Add(const uint8_t* const* rows, ptrdiff_t at, ptrdiff_t end,
                      const int8_t*& panel) {
    SquareTile<2, kVectors> squares = {};
    for (; at != end; at += 8) squares.AddEight({LoadInOrder<8>(rows[0] + at)}, panel);
    CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
      this->sums[0][v] = vaddq_s32(this->sums[0][v], squares.Row(0, v));
    }
  }
};

#endif

CIRCLET_SIMD_END
