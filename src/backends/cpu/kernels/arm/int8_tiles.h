// The register tiles of the 8-bit GEMM on NEON, sdot and i8mm. Sums take half of the registers.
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

  static HWY_INLINE void LoadPairs(const uint8_t*& row, int32x4_t& first, int32x4_t& second) {
    const uint8_t* from = row;
    int32x4_t low, high;
#if HWY_ARCH_ARM_V7
    asm volatile("vld2.16 {%e0[], %f0[]}, [%1]!" : "=w"(low), "+r"(from));
    high = low;
#else
    asm volatile("ld1r {%0.4h}, [%2], #2\n\tld1r {%1.8h}, [%2], #2"
                 : "=w"(low), "=w"(high), "+r"(from)
                 : "Q"(*reinterpret_cast<const Any4*>(from)));
#endif
    row = from, first = low, second = high;
  }

  HWY_INLINE void AddGroup(const uint8_t* (&rows)[kRows], const int8_t* panel) {
    int32x4_t first[kRows], second[kRows], weights[kVectors], products[kBatch * kVectors];
    CIRCLET_UNROLL for (int r = 0; r < kBatch; ++r) LoadPairs(rows[r], first[r], second[r]);
    CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) weights[v] = LoadInOrder(panel + 16 * v);
    CIRCLET_UNROLL for (int r = 0; r < kRows; r += kBatch) {
      const auto accumulate = [&]() CIRCLET_INLINE_LAMBDA {
        CIRCLET_UNROLL for (int i = 0; i < kBatch * kVectors; ++i) {
          int32x4_t& sum = this->sums[r + i / kVectors][i % kVectors];
          sum = Sadalp(sum, products[i], products[i]);
        }
      };
      CIRCLET_UNROLL for (int i = 0; i < kBatch * kVectors; ++i) {
        products[i] = Smull(int32x4_t{}, weights[i % kVectors], first[r + i / kVectors]);
      }
      if constexpr (!kJoins) accumulate();
      CIRCLET_UNROLL for (int i = 0; i < kBatch * kVectors; ++i) {
        const int32x4_t a = weights[i % kVectors], b = second[r + i / kVectors];
        products[i] = kJoins ? Smlal2(products[i], a, b) : Smull2(int32x4_t{}, a, b);
      }
      CIRCLET_UNROLL for (int i = 0; i < kBatch; ++i) {
        const int next = r + kBatch + i;
        if (next < kRows) LoadPairs(rows[next], first[next], second[next]);
      }
      accumulate();
    }
  }

  // Takes the bytes [at, end) of each row.
  HWY_INLINE void Add(const uint8_t* const* rows, ptrdiff_t at, ptrdiff_t end,
                      const int8_t*& panel) {
    const uint8_t* inputs[kRows];
    CIRCLET_UNROLL for (int r = 0; r < kRows; ++r) inputs[r] = rows[r] + at;
    const uint8_t* const last = rows[0] + end;
    do {
      AddGroup(inputs, panel);
      panel += 16 * kVectors;
    } while (inputs[0] != last);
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
  template <int kGroupIndex>
  HWY_INLINE void AddColumn(int v, int32x4_t weights, const int32x4_t (&inputs)[kRows]) {
    CIRCLET_UNROLL for (int r = 0; r < kRows; ++r) {
      this->sums[r][v] = Sdot<kGroupIndex>(this->sums[r][v], weights, inputs[r]);
    }
  }

  // Each vector of weights is replaced by the next group's as soon as it has been used.
  template <int kGroups, int kGroupIndex = 0>
  HWY_INLINE void AddGroups(const int32x4_t (&inputs)[kRows], int32x4_t (&weights)[kVectors],
                            const int8_t* panel) {
    constexpr int kNext = kGroupIndex + 1;
    CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
      AddColumn<kGroupIndex>(v, weights[v], inputs);
      if (kNext < kGroups) weights[v] = LoadInOrder(panel + 16 * (kNext * kVectors + v));
    }
    if constexpr (kNext < kGroups) AddGroups<kGroups, kNext>(inputs, weights, panel);
  }

  template <int kGroups>
  HWY_INLINE void Step(const uint8_t* const* rows, ptrdiff_t& at, const int8_t*& panel) {
    int32x4_t inputs[kRows], weights[kVectors];
    weights[0] = LoadInOrder(panel);
    CIRCLET_UNROLL for (int r = 0; r < kRows; ++r) {
      inputs[r] = LoadInOrder<4 * kGroups>(rows[r] + at);
    }
    CIRCLET_UNROLL for (int v = 1; v < kVectors; ++v) weights[v] = LoadInOrder(panel + 16 * v);
    AddGroups<kGroups>(inputs, weights, panel);
    at += 4 * kGroups;
    panel += 16 * kGroups * kVectors;
    asm("" : "+r"(at));  // Otherwise GCC may give each row a pointer of its own to advance.
  }

  // Takes the bytes [at, end) of each row.
  HWY_INLINE void Add(const uint8_t* const* rows, ptrdiff_t at, ptrdiff_t end,
                      const int8_t*& panel) {
    while (at <= end - 16) Step<4>(rows, at, panel);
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

// One row, by sdot on the same weights. Each column has two sums until a segment ends.
template <int kVectors>
struct HalfSquareTile : RowTile<1, kVectors> {
  HWY_INLINE void Add(const uint8_t* const* rows, ptrdiff_t at, ptrdiff_t end,
                      const int8_t*& panel) {
    int32x4_t halves[2 * kVectors] = {};
    for (; at != end; at += 8) {
      const int8x8_t eight = vld1_s8(reinterpret_cast<const int8_t*>(rows[0] + at));
      const int8x16_t inputs = vcombine_s8(eight, eight);
      CIRCLET_UNROLL for (int32x4_t& half : halves) {
        half = vdotq_s32(half, vld1q_s8(panel), inputs);
        panel += 16;
      }
    }
    CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
      this->sums[0][v] = vaddq_s32(this->sums[0][v], vpaddq_s32(halves[2 * v], halves[2 * v + 1]));
    }
  }
};

#endif

CIRCLET_SIMD_END
