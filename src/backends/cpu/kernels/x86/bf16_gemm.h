// bfloat16 for the float GEMM: rounding to it, and the product on AMX.
#pragma once

#include "backends/cpu/kernels/float_gemm_tile.h"
#include "backends/cpu/simd/loops.h"

#if HWY_TARGET == HWY_AVX3

#include "backends/cpu/kernels/x86/amx.h"

CIRCLET_SIMD_BEGIN

void NarrowToBFloat16(const float* from, Index count, float* words) {
  ForEachVector<2 * kLanes>(count, [&](size_t i, size_t n) CIRCLET_INLINE_LAMBDA {
    const VF32 low = LoadUpTo(kF32, from + i, n);
    const VF32 high = n > kLanes ? LoadUpTo(kF32, from + i + kLanes, n - kLanes) : low;
    VF32 pairs;
    asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(pairs.raw) : "v"(low.raw), "v"(high.raw));
    StoreUpTo(pairs, kF32, words + i / 2, n / 2);
  });
}

constexpr Index kTileSide = 16;  // A tile's rows, and the words in each.

template <int kSums, int kInputs, int kWeights>
HWY_INLINE void DotTiles() {
  asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" ::"i"(kSums), "i"(kInputs), "i"(kWeights));
}

// Tiles 0 to 3 are the sums, 4 and 5 hold inputs, 6 and 7 weights. The rows of `b` and of `sums`
// are `width` apart. The lower tile of rows starts at row `lower`.
template <bool kTall, bool kWide>
HWY_INLINE void MultiplySquare(const PanelArgs& args, const float* a, Index lower, const float* b,
                               Index width, float* sums) {
  const size_t a_stride = args.a.stride * sizeof(float), stride = width * sizeof(float);
  const Index down = lower * args.a.stride, length = args.segment_length;
  asm volatile("tilezero %tmm0\n\ttilezero %tmm1\n\ttilezero %tmm2\n\ttilezero %tmm3");
  for (Index segment = 0; segment < args.a.segment_count; ++segment) {
    const float* inputs = a + args.a.segments[segment];
    for (Index k = 0; k < length; k += kTileSide, b += kTileSide * width) {
      LoadTile<4>(inputs + k, a_stride);
      LoadTile<6>(b, stride);
      DotTiles<0, 4, 6>();
      if (kWide) LoadTile<7>(b + kLanes, stride);
      if (kWide) DotTiles<1, 4, 7>();
      if (kTall) LoadTile<5>(inputs + down + k, a_stride);
      if (kTall) DotTiles<2, 5, 6>();
      if (kTall && kWide) DotTiles<3, 5, 7>();
    }
  }
  StoreTile<0>(sums, stride);
  if (kWide) StoreTile<1>(sums + kLanes, stride);
  if (kTall) StoreTile<2>(sums + lower * width, stride);
  if (kTall && kWide) StoreTile<3>(sums + lower * width + kLanes, stride);
}

// `count` >= kTileSide evenly spaced rows from `first` on. The last tile may overlap earlier ones.
template <int kVectors>
void MultiplyRun(const PanelArgs& args, Index first, Index count) {
  constexpr Index kWidth = kVectors * kLanes;
  HWY_ALIGN float sums[2 * kTileSide * kWidth];
  const float* const run = args.a.Skip(first).data;
  for (Index done = 0; done < count; done += 2 * kTileSide) {
    const Index end = std::min(done + 2 * kTileSide, count), top = std::min(done, end - kTileSide);
    const Index lower = end - kTileSide - top;
    CIRCLET_UNROLL
    for (int v = 0; v < kVectors; v += 2) {
      const auto multiply =
          v + 1 < kVectors
              ? (lower > 0 ? MultiplySquare<true, true> : MultiplySquare<false, true>)
              : (lower > 0 ? MultiplySquare<true, false> : MultiplySquare<false, false>);
      multiply(args, run + top * args.a.stride, lower, args.b + v * kLanes, kWidth,
               sums + v * kLanes);
    }
    for (Index row = done; row < end; ++row) {
      VF32 results[1][kVectors];
      StartTile(args.bias, results);
      CIRCLET_UNROLL
      for (int v = 0; v < kVectors; ++v)
        results[0][v] += hn::Load(kF32, sums + (row - top) * kWidth + v * kLanes);
      const Index at = first + row;
      FinishTile(args, args.addend ? args.addend + at * args.addend_stride : nullptr,
                 args.c + at * args.c_stride, results);
    }
  }
}

// What does not fill tiles goes to the vector units.
void MultiplyOnTiles(const PanelArgs& args, Index rows) {
  const Index line = args.a.line_rows == 0 ? rows : args.a.line_rows;
  if (args.segment_length % kTileSide != 0 || std::min(line, rows) < kTileSide ||
      args.products != 1) {
    return Multiply<DataType::kBFloat16>(args, rows);
  }
  ConfigureTiles();
  for (Index first = 0, count = 0; first < rows; first += count) {
    count = std::min(line - (args.a.position + first) % line, rows - first);
    if (count >= kTileSide) {
      WithVectors(args.cols,
                  [&](auto vectors) { MultiplyRun<decltype(vectors)::value>(args, first, count); });
      continue;
    }
    PanelArgs rest = args;
    rest.a = args.a.Skip(first);
    rest.c += first * args.c_stride;
    if (rest.addend) rest.addend += first * args.addend_stride;
    Multiply<DataType::kBFloat16>(rest, count);
  }
  ReleaseTiles();
}

CIRCLET_SIMD_END

#endif
