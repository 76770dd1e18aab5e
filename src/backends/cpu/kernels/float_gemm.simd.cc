#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "backends/cpu/kernels/float_gemm.h"
#include "backends/cpu/simd/math.h"
#include "backends/cpu/simd/partial.h"
#include "backends/cpu/simd/registers.h"

CIRCLET_SIMD_BEGIN

using f32::PanelArgs;

constexpr int kPanelVectors = kVectorRegisters == 32 ? 4 : 2;
constexpr int kMaxPanelVectors = kVectorRegisters == 32 ? 4 : 3;

// Steps of the depth for each turn of the loop. A core that is shared with another thread can
// issue only about as many instructions as the arithmetic needs.
constexpr int kUnroll = kVectorRegisters == 32 ? 2 : 4;

// A tile takes a register for each sum, one for each vector of b, and one for a. Each of its rows
// also takes one of x86's general registers, of which 8 are free.
constexpr int MaxTileRows(int vectors) {
  return std::min(8, (kVectorRegisters - vectors - 1) / vectors);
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

template <int kRows, int kVectors>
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
        sums[r][v] += hn::LoadU(kF32, from);
      }
    } else {
      CIRCLET_UNROLL
      for (int r = 0; r < kRows; ++r, Advance(from, args.addend_stride)) {
        sums[r][v] += LoadFirst(kF32, from, count);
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

template <int kRows, int kVectors>
HWY_INLINE void FinishTile(const PanelArgs& args, const float* addend, float* c,
                           VF32 (&sums)[kRows][kVectors]) {
  if (addend) AddToTile(args, addend, sums);
  if (args.clamp) {
    CIRCLET_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) {
      sums[i / kVectors][i % kVectors] = AtLeast(sums[i / kVectors][i % kVectors], Splat(args.low));
    }
    if (args.high < INFINITY) {
      CIRCLET_UNROLL
      for (int i = 0; i < kRows * kVectors; ++i) {
        sums[i / kVectors][i % kVectors] =
            AtMost(sums[i / kVectors][i % kVectors], Splat(args.high));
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

// With 16 registers all are in use, and GCC spills sums unless each stays where it is.
HWY_INLINE void AddProduct(VF32& sum, VF32 a, VF32 b) {
#if defined(CIRCLET_ISA_AVX2)
  asm volatile("vfmadd231ps %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
#else
  sum = hn::MulAdd(a, b, sum);
#endif
}

template <int kRows, int kVectors>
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
    for (int v = 0; v < kVectors; ++v) AddProduct(sums[r][v], a, weights[v]);
  }
}

template <int kRows, int kVectors>
void MultiplyTiles(const PanelArgs& args, Cursor& cursor, Index tiles) {
  constexpr int kWidth = kVectors * kLanes;
  const char* prefetch = cursor.prefetch;
  const Index prefetch_step = cursor.prefetch_step;
  for (; tiles > 0; --tiles) {
    const float* rows[kRows];
    TakeRows(args.a, cursor, rows);
    VF32 sums[kRows][kVectors];
    StartTile(args.bias, sums);
    const float* b = cursor.b;
    Index segment = 0;
    do {
      Index k = args.a.segments[segment];
      const Index end = k + args.segment_length;
      for (; k <= end - kUnroll; k += kUnroll, Advance(b, kUnroll * kWidth)) {
        __builtin_prefetch(prefetch, 0, 2);
        Advance(prefetch, prefetch_step);
        CIRCLET_UNROLL
        for (int i = 0; i < kUnroll; ++i) MultiplyStep(rows, k + i, b + i * kWidth, sums);
      }
      for (; k != end; ++k, Advance(b, kWidth)) MultiplyStep(rows, k, b, sums);
    } while (++segment != args.a.segment_count);
    FinishTile(args, cursor.addend, cursor.c, sums);
    Advance(cursor.c, kRows * args.c_stride);
    if (cursor.addend) Advance(cursor.addend, kRows * args.addend_stride);
  }
  cursor.prefetch = prefetch;
}

// Cuts the rows into tiles of two neighbouring heights, so that no thin tile is left over.
template <int kVectors, int... kHeights>
void MultiplyPanel(const PanelArgs& args, Index rows, std::integer_sequence<int, kHeights...>) {
  static constexpr std::array kByHeight = {MultiplyTiles<kHeights + 1, kVectors>...};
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

void Multiply(const PanelArgs& args, Index rows) {
  WithVectors(args.cols, [&](auto vectors) {
    constexpr int kVectors = decltype(vectors)::value;
    MultiplyPanel<kVectors>(args, rows, std::make_integer_sequence<int, MaxTileRows(kVectors)>());
  });
}

template <int kVectors>
void MultiplyVectorBy(const PanelArgs& args, bool prefetch) {
  constexpr int kWays = 4;  // Independent sums, to cover the latency of a multiply-add.
  VF32 sums[1][kVectors];
  VF32 ways[kWays][kVectors];
  StartTile(args.bias, sums);
  StartTile(nullptr, ways);
  const auto step = [&](Index k, VF32(&to)[kVectors]) CIRCLET_INLINE_LAMBDA {
    const VF32 a = Splat(args.a.data[k]);
    CIRCLET_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      to[v] = hn::MulAdd(a, hn::Load(kF32, args.b + (k * kVectors + v) * kLanes), to[v]);
    }
  };
  Index k = 0;
  for (; k + kWays <= args.segment_length; k += kWays) {
    // The processor's own prefetcher stops at every page.
    constexpr int kAhead = 4096, kLine = 64;
    const char* ahead = reinterpret_cast<const char*>(args.b + k * kVectors * kLanes);
    Advance(ahead, kAhead);
    if (prefetch) {
      CIRCLET_UNROLL
      for (int i = 0; i < kWays * kVectors * kVectorBytes; i += kLine)
        __builtin_prefetch(ahead + i);
    }
    CIRCLET_UNROLL
    for (int way = 0; way < kWays; ++way) step(k + way, ways[way]);
  }
  for (; k < args.segment_length; ++k) step(k, sums[0]);
  CIRCLET_UNROLL
  for (int v = 0; v < kVectors; ++v)
    sums[0][v] += (ways[0][v] + ways[1][v]) + (ways[2][v] + ways[3][v]);
  FinishTile(args, args.addend, args.c, sums);
}

void MultiplyVector(const PanelArgs& args, bool prefetch) {
  WithVectors(args.cols,
              [&](auto vectors) { MultiplyVectorBy<decltype(vectors)::value>(args, prefetch); });
}

// Four floats from each of columns `col`, `col` + 4, ..., one group to each 128-bit block.
template <typename D>
HWY_INLINE hn::Vec<D> LoadQuads(D d, const float* const* columns, Index k) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return hn::LoadU(d, columns[0] + k);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, LoadQuads(half, columns + hn::MaxLanes(half), k),
                       LoadQuads(half, columns, k));
  }
}

// Transposes four floats of each of kLanes columns into four vectors, `stride` apart.
HWY_INLINE void TransposeQuads(const float* const* columns, Index k, float* to, Index stride) {
  VF32 q[4];
  CIRCLET_UNROLL
  for (int i = 0; i < 4; ++i) q[i] = LoadQuads(kF32, columns + i, k);
  const VF32 even_low = hn::InterleaveLower(kF32, q[0], q[2]);
  const VF32 odd_low = hn::InterleaveLower(kF32, q[1], q[3]);
  const VF32 even_high = hn::InterleaveUpper(kF32, q[0], q[2]);
  const VF32 odd_high = hn::InterleaveUpper(kF32, q[1], q[3]);
  hn::Store(hn::InterleaveLower(kF32, even_low, odd_low), kF32, to);
  hn::Store(hn::InterleaveUpper(kF32, even_low, odd_low), kF32, to + stride);
  hn::Store(hn::InterleaveLower(kF32, even_high, odd_high), kF32, to + 2 * stride);
  hn::Store(hn::InterleaveUpper(kF32, even_high, odd_high), kF32, to + 3 * stride);
}

// The padding repeats the last column; its results are never stored.
void PackColumns(const float* source, Index stride, Index depth, Index cols, float* panel,
                 Index width) {
  for (Index first = 0; first < cols; first += kLanes) {
    const float* columns[kLanes];
    for (int i = 0; i < kLanes; ++i) columns[i] = source + std::min(first + i, cols - 1) * stride;
    Index k = 0;
    for (; k + 4 <= depth; k += 4) TransposeQuads(columns, k, panel + k * width + first, width);
    for (; k < depth; ++k) {
      for (int i = 0; i < kLanes; ++i) panel[k * width + first + i] = columns[i][k];
    }
  }
}

void PackRows(const float* source, Index stride, Index depth, Index cols, float* panel,
              Index width) {
  for (Index k = 0; k < depth; ++k) {
    for (Index c = 0; c < cols; c += kLanes) {
      hn::Store(LoadUpTo(kF32, source + k * stride + c, cols - c), kF32, panel + k * width + c);
    }
  }
}

constexpr f32::GemmKernels kKernels = {.lanes = kLanes,
                                       .panel_vectors = kPanelVectors,
                                       .max_panel_vectors = kMaxPanelVectors,
                                       .multiply = Multiply,
                                       .multiply_vector = MultiplyVector,
                                       .pack_columns = PackColumns,
                                       .pack_rows = PackRows};

CIRCLET_SIMD_END
CIRCLET_EXPORT_KERNELS(f32::GemmKernels, kKernels)
