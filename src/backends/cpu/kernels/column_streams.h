// What the matrix-vector kernels share: the walk over the columns, and the last stage.
#pragma once

#include <algorithm>
#include <cstring>

#include "backends/cpu/kernels/intrinsics.h"
#include "backends/cpu/kernels/matrix_vector.h"
#include "backends/cpu/simd/loops.h"
#include "backends/cpu/simd/math.h"

CIRCLET_SIMD_BEGIN

using hybrid::VectorProduct;

constexpr int kStreams = 4;
constexpr Index kLine = 64;

// In each block, lane j of vector i changes places with lane i of vector j.
template <typename V>
HWY_INLINE void TransposeBlocks(V (&v)[4]) {
  constexpr hn::DFromV<V> d;
  VU64 pairs[4];
  CIRCLET_UNROLL for (int i = 0; i < 4; i += 2) {
    pairs[i] = hn::BitCast(kU64, hn::InterleaveLower(d, v[i], v[i + 1]));
    pairs[i + 1] = hn::BitCast(kU64, hn::InterleaveUpper(d, v[i], v[i + 1]));
  }
  CIRCLET_UNROLL for (int i = 0; i < 2; ++i) {
    v[2 * i] = hn::BitCast(d, hn::InterleaveLower(kU64, pairs[i], pairs[i + 2]));
    v[2 * i + 1] = hn::BitCast(d, hn::InterleaveUpper(kU64, pairs[i], pairs[i + 2]));
  }
}

template <typename V>
HWY_INLINE auto AddBlocks(V v) {
  if constexpr (sizeof(V) == 16) {
    return v;
  } else {
    return AddBlocks(hn::LowerHalf(v) + hn::UpperHalf(hn::Half<hn::DFromV<V>>(), v));
  }
}

// Each stream takes a run of the columns. add(columns, totals) works on one column of each, and
// the sum of each total's lanes goes to that column of `sums`.
template <typename T, typename Add>
HWY_INLINE void SumColumns(Interval all, void* sums, const Add& add) {
  constexpr hn::FixedTag<T, kLanes> d;
  const Index run = DivideUp(all.size(), kStreams);
  for (Index i = 0; i < run; ++i) {
    Index columns[kStreams];
    hn::Vec<decltype(d)> totals[kStreams];
    CIRCLET_UNROLL for (int s = 0; s < kStreams; ++s) {
      columns[s] = std::min(all.begin + s * run + i, all.end - 1);
      totals[s] = hn::Zero(d);
    }
    add(columns, totals);
    TransposeBlocks(totals);
    alignas(16) T results[kStreams];
    hn::Store(AddBlocks((totals[0] + totals[1]) + (totals[2] + totals[3])),
              hn::FixedTag<T, kStreams>(), results);
    CIRCLET_UNROLL for (int s = 0; s < kStreams; ++s) {
      std::memcpy(static_cast<T*>(sums) + columns[s], &results[s], sizeof(T));
    }
  }
}

// Replaces the sums in the output by clamp(real(sums, first column, count) + bias).
template <typename Real>
HWY_INLINE void FinishColumns(const VectorProduct& product, const Real& real) {
  const VF32 min = Splat(product.range.min), max = Splat(product.range.max);
  ForEachVector<kLanes>(product.columns.size(), [&](size_t i, size_t n) CIRCLET_INLINE_LAMBDA {
    const Index column = product.columns.begin + i;
    VF32 result = real(LoadUpTo(kF32, product.output + column, n), column, n);
    if (product.bias != nullptr) result += LoadUpTo(kF32, product.bias + column, n);
    StoreUpTo(Clamp(result, min, max), kF32, product.output + column, n);
  });
}

CIRCLET_SIMD_END
