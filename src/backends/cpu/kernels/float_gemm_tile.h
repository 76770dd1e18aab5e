// The register tile of the float GEMM, and the walk over the rows of one panel.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>
#include <utility>

#include "backends/cpu/kernels/arm/float_lanes.h"
#include "backends/cpu/kernels/float_gemm.h"
#include "backends/cpu/simd/partial.h"
#include "backends/cpu/simd/registers.h"
#include "backends/cpu/simd/word_math.h"
#include "circlet/data_type.h"

CIRCLET_SIMD_BEGIN

using f32::PanelArgs;

constexpr int kPanelVectors = kVectorRegisters == 32 ? 4 : 2;
constexpr int kMaxPanelVectors = kVectorRegisters == 32 ? 4 : 3;

// Steps of the depth for each turn of the loop. A core that is shared with another thread can
// issue only about as many instructions as the arithmetic needs.
constexpr int kUnroll = kVectorBytes == 64 ? 2 : 4;

#if HWY_ARCH_ARM_A64
template <DataType kInput>
using MathOf = std::conditional_t<kInput == DataType::kFloat16, HalfPairs, Singles>;
#else
template <DataType>
using MathOf = Singles;
#endif

// A tile takes a register for each sum, one for each vector of b, and one for a or on Arm for each
// row of it. Each row also takes one of x86's general registers, of which 8 are free.
constexpr int MaxTileRows(int vectors) {
  const int free = kVectorRegisters - vectors;
  return std::min(8, HWY_ARCH_ARM ? free / (vectors + 1) : (free - 1) / vectors);
}

template <int kRows, int kVectors>
HWY_INLINE void StartTile(const float* bias, VF32 (&sums)[kRows][kVectors]) {
  CIRCLET_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    const VF32 start = bias ? hn::LoadU(kF32, bias + v * kLanes) : hn::Zero(kF32);
    CIRCLET_UNROLL
    for (int r = 0; r < kRows; ++r) sums[r][v] = start;
  }
}

template <typename Math, int kRows, int kVectors>
HWY_INLINE void AddToTile(const PanelArgs& args, const float* addend,
                          VF32 (&sums)[kRows][kVectors]) {
  CIRCLET_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    const Index count = args.addend_cols - v * kLanes;
    if (count <= 0) break;
    const float* from = addend + v * kLanes;
    if (HWY_LIKELY(count >= kLanes)) {
      CIRCLET_UNROLL
      for (int r = 0; r < kRows; ++r, Advance(from, args.addend_stride)) {
        sums[r][v] = Math::Add(sums[r][v], hn::LoadU(kF32, from));
      }
    } else {
      CIRCLET_UNROLL
      for (int r = 0; r < kRows; ++r, Advance(from, args.addend_stride)) {
        sums[r][v] = Math::Add(sums[r][v], LoadFirst(kF32, from, count));
      }
    }
  }
}

// Stores the first `count` lanes of each of `rows` vectors.
HWY_NOINLINE void StoreShortColumn(const VF32* column, int rows, Index count, float* c,
                                   Index stride) {
  for (int r = 0; r < rows; ++r)
    CopyShort<kVectorBytes / 2>(column + r, c + r * stride, count * sizeof(float));
}

template <int kRows, int kVectors>
HWY_INLINE void StoreTile(const VF32 (&sums)[kRows][kVectors], Index cols, float* c, Index stride) {
  constexpr int kLast = kVectors - 1;
  const Index last_cols = cols - kLast * kLanes;
  float* to = c;
  if (kVectorBytes == 64 || HWY_LIKELY(last_cols == kLanes)) {
    CIRCLET_UNROLL
    for (int r = 0; r < kRows; ++r, Advance(to, stride)) {
      CIRCLET_UNROLL
      for (int v = 0; v < kLast; ++v) hn::StoreU(sums[r][v], kF32, to + v * kLanes);
      if constexpr (kVectorBytes == 64) {
        StoreFirst(sums[r][kLast], kF32, to + kLast * kLanes, last_cols);
      } else {
        hn::StoreU(sums[r][kLast], kF32, to + kLast * kLanes);
      }
    }
    return;
  }
  VF32 column[kRows];
  CIRCLET_UNROLL
  for (int r = 0; r < kRows; ++r, Advance(to, stride)) {
    CIRCLET_UNROLL
    for (int v = 0; v < kLast; ++v) hn::StoreU(sums[r][v], kF32, to + v * kLanes);
    column[r] = sums[r][kLast];
  }
  StoreShortColumn(column, kRows, last_cols, c + kLast * kLanes, stride);
}

template <typename Math = Singles, int kRows, int kVectors>
HWY_INLINE void FinishTile(const PanelArgs& args, const float* addend, float* c,
                           VF32 (&sums)[kRows][kVectors]) {
  if (addend) AddToTile<Math>(args, addend, sums);
  if (args.clamp) {
    CIRCLET_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) {
      sums[i / kVectors][i % kVectors] =
          Math::Raise(sums[i / kVectors][i % kVectors], Math::Broadcast(args.low));
    }
    if (args.high < INFINITY) {
      CIRCLET_UNROLL
      for (int i = 0; i < kRows * kVectors; ++i) {
        sums[i / kVectors][i % kVectors] =
            Math::Lower(sums[i / kVectors][i % kVectors], Math::Broadcast(args.high));
      }
    }
  }
  StoreTile(sums, args.cols, c, args.c_stride);
}

// What moves from one tile of a panel to the next.
struct Cursor {
  const float* a;
  const float* b;
  const float* addend;
  float* c;
  Index line_rest;  // Rows until the next gap.
  const char* prefetch;
  Index prefetch_step;
};

template <int kRows>
HWY_INLINE void TakeRows(const f32::Rows& a, Cursor& cursor, const float* (&rows)[kRows]) {
  const float* next = cursor.a;
  if (HWY_LIKELY(cursor.line_rest > kRows)) {
    CIRCLET_UNROLL
    for (int r = 0; r < kRows; ++r, Advance(next, a.stride)) rows[r] = next;
    cursor.line_rest -= kRows;
  } else {
    CIRCLET_UNROLL
    for (int r = 0; r < kRows; ++r) {
      rows[r] = next;
      const bool last = --cursor.line_rest == 0;
      Advance(next, a.stride + (last ? a.line_gap : 0));
      cursor.line_rest = last ? a.line_rows : cursor.line_rest;
    }
  }
  cursor.a = next;
}

// For bfloat16, each lane of `a` and `b` is two steps of the depth.
template <DataType kInput>
HWY_INLINE void AddProduct(VF32& sum, VF32 a, VF32 b) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (kInput == DataType::kBFloat16) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return;
  }
#endif
#if defined(CIRCLET_ISA_AVX2)
  // With 16 registers all are in use, and GCC spills sums unless each stays where it is.
  asm volatile("vfmadd231ps %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
#else
  sum = hn::MulAdd(a, b, sum);
#endif
}

template <DataType kInput, int kRows, int kVectors>
HWY_INLINE void MultiplyStep(const float* const (&rows)[kRows], Index k, const float* b,
                             VF32 (&sums)[kRows][kVectors]) {
  VF32 weights[kVectors];
  CIRCLET_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    weights[v] = hn::Load(kF32, b + v * kLanes);
    KeepInRegister(weights[v]);
  }
  CIRCLET_UNROLL
  for (int r = 0; r < kRows; ++r) {
    const VF32 a = Splat(rows[r][k]);
    CIRCLET_UNROLL
    for (int v = 0; v < kVectors; ++v) AddProduct<kInput>(sums[r][v], a, weights[v]);
  }
}

template <DataType kInput, int kWords, int kRows, int kVectors>
HWY_INLINE void MultiplyWords(const float* const (&rows)[kRows], Index k, const float* b,
                              VF32 (&sums)[kRows][kVectors]) {
#if HWY_ARCH_ARM
  MultiplyByLanes<MathOf<kInput>, kWords>(rows, k, b, sums);
#else
  CIRCLET_UNROLL
  for (int i = 0; i < kWords; ++i)
    MultiplyStep<kInput>(rows, k + i, b + i * kVectors * kLanes, sums);
#endif
}

template <DataType kInput, int kRows, int kVectors>
void MultiplyTiles(const PanelArgs& args, Cursor& cursor, Index tiles) {
  constexpr int kWidth = MathOf<kInput>::kPerWord * kVectors * kLanes;  // Of b, for each word.
  const char* prefetch = cursor.prefetch;
  const Index prefetch_step = cursor.prefetch_step;
  for (; tiles > 0; --tiles) {
    const float* rows[kRows];
    TakeRows(args.a, cursor, rows);
    VF32 sums[kRows][kVectors];
    StartTile(args.bias, sums);
    const float* b = cursor.b;
    ptrdiff_t segment = 0;
    do {
      ptrdiff_t k = args.a.segments[segment];
      const ptrdiff_t end = k + args.segment_length;
      for (; k <= end - kUnroll; k += kUnroll, Advance(b, kUnroll * kWidth)) {
        __builtin_prefetch(prefetch, 0, 2);
        Advance(prefetch, prefetch_step);
        MultiplyWords<kInput, kUnroll>(rows, k, b, sums);
      }
      for (; k != end; ++k, Advance(b, kWidth)) MultiplyWords<kInput, 1>(rows, k, b, sums);
    } while (++segment != args.a.segment_count);
    FinishTile<MathOf<kInput>>(args, cursor.addend, cursor.c, sums);
    Advance(cursor.c, kRows * args.c_stride);
    if (cursor.addend) Advance(cursor.addend, kRows * args.addend_stride);
  }
  cursor.prefetch = prefetch;
}

// Cuts the rows into tiles of two neighbouring heights, so that no thin tile is left over.
template <DataType kInput, int kVectors, int... kHeights>
void MultiplyPanel(const PanelArgs& args, Index rows, std::integer_sequence<int, kHeights...>) {
  static constexpr std::array kByHeight = {MultiplyTiles<kInput, kHeights + 1, kVectors>...};
  constexpr Index kCacheLine = 64;
  const Index tiles = DivideUp(rows, sizeof...(kHeights));
  const Index height = DivideUp(rows, tiles);
  const Index short_tiles = tiles * height - rows;
  Cursor cursor = {};
  cursor.prefetch = reinterpret_cast<const char*>(args.upcoming_bytes > 0 ? args.upcoming : args.b);
  const Index turns =
      args.products * tiles * args.a.segment_count * DivideUp(args.segment_length, kUnroll);
  cursor.prefetch_step = std::min(kCacheLine, DivideUp(args.upcoming_bytes, turns));
  for (Index i = 0; i < args.products; ++i) {
    cursor.a = args.a.data + i * args.a_step;
    cursor.b = args.b + i * args.b_step;
    cursor.addend = args.addend ? args.addend + i * args.c_step : nullptr;
    cursor.c = args.c + i * args.c_step;
    cursor.line_rest = args.a.line_rows == 0 ? rows + 1 : args.a.line_rows - args.a.position;
    kByHeight[height - 1](args, cursor, tiles - short_tiles);
    if (short_tiles > 0) kByHeight[height - 2](args, cursor, short_tiles);
  }
}

// Calls `function` with the number of vectors that `cols` take, as a constant.
template <int kVectors = 1, typename Function>
HWY_INLINE void WithVectors(Index cols, const Function& function) {
  if (kVectors == kMaxPanelVectors || cols <= kVectors * kLanes) {
    function(std::integral_constant<int, kVectors>());
  } else if constexpr (kVectors < kMaxPanelVectors) {
    WithVectors<kVectors + 1>(cols, function);
  }
}

template <DataType kInput>
void Multiply(const PanelArgs& args, Index rows) {
  WithVectors(args.cols, [&](auto vectors) {
    constexpr int kVectors = decltype(vectors)::value;
    MultiplyPanel<kInput, kVectors>(args, rows,
                                    std::make_integer_sequence<int, MaxTileRows(kVectors)>());
  });
}

CIRCLET_SIMD_END
