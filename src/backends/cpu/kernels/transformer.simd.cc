#include "backends/cpu/kernels/transformer.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <type_traits>

#include "backends/cpu/kernels/gate.h"
#include "backends/cpu/simd/half.h"
#include "backends/cpu/simd/loops.h"
#include "backends/cpu/simd/partial.h"

CIRCLET_SIMD_BEGIN

constexpr Index kPage = CachedAttention::kPage;
constexpr int kTileVectors = kVectorRegisters / 8;

// Pages of floats hold only one segment.
template <typename T>
HWY_INLINE T* PageAt(const HeadPages<T>& cache, Index position) {
  if (std::is_same_v<T, float>) position %= kAttentionSegment;
  return cache.data + position / kPage * cache.page_stride;
}
template <typename T>
HWY_INLINE T* KeysAt(const HeadPages<T>& cache, Index position) {
  return PageAt(cache, position) + position % kPage;
}
template <typename T>
HWY_INLINE T* ValuesAt(const HeadPages<T>& cache, Index position) {
  return PageAt(cache, position) + (kPage + position % kPage) * cache.depth;
}

HWY_INLINE HeadPages<float> SegmentPages(float* data, Index depth) {
  return {data, 2 * kPage * depth, depth};
}

HWY_INLINE VF32 LoadCached(const uint16_t* from) { return LoadHalves(from); }
HWY_INLINE VF32 LoadCached(const float* from) { return hn::Load(kF32, from); }

// On Arm, converting a vector takes the turns of two multiply-adds: a quarter of a tile's time.
constexpr bool kWidens = HWY_ARCH_ARM;

void Widen(const CacheHead& cache, Interval positions, float* widened) {
  constexpr Index kRun = kAttentionGranule;
  static_assert(!kWidens || kRun % (kTileVectors * kLanes) == 0);
  const HeadPages<float> to = SegmentPages(widened, cache.depth);
  const auto copy = [&](const uint16_t* halves, Index stride, float* floats) CIRCLET_INLINE_LAMBDA {
    for (Index at = 0; at < to.depth * stride; at += stride) {
      CIRCLET_UNROLL for (int i = 0; i < kRun; i += kLanes) {
        hn::Store(LoadHalves(halves + at + i), kF32, floats + at + i);
      }
    }
  };
  for (Index at = positions.begin / kRun * kRun; at < positions.end; at += kRun) {
    copy(KeysAt(cache, at), kPage, KeysAt(to, at));
    copy(ValuesAt(cache, at), kRun, ValuesAt(to, at));
  }
}

void Store(const CacheHead& cache, Index position, const float* key, const float* value) {
  uint16_t* const keys = KeysAt(cache, position);
  uint16_t* const values = ValuesAt(cache, position);
  for (Index d = 0; d < cache.depth; d += kLanes) {
    uint16_t halves[kLanes];
    StoreHalves(hn::LoadU(kF32, key + d), halves);
    CIRCLET_UNROLL for (int i = 0; i < kLanes; ++i) keys[(d + i) * kPage] = halves[i];
    StoreHalves(hn::LoadU(kF32, value + d), values + d);
  }
}

// sums[row][vectors] += factors[row][k] * cached[k][vectors], for `count` of k. It also fetches
// what lies `ahead` elements further on: decoding reads the cache from memory.
template <int kRows, int kVectors, bool kFromZero, typename T>
HWY_INLINE void MultiplyCached(const float* const* factors, Index first, Index count,
                               const T* cached, Index stride, Index ahead, float* sums,
                               Index sums_stride) {
  VF32 tile[kRows * kVectors];
  const float* rows[kRows];
  CIRCLET_UNROLL for (int r = 0; r < kRows; ++r) rows[r] = factors[r] + first;
  CIRCLET_UNROLL for (int i = 0; i < kRows * kVectors; ++i) {
    tile[i] = kFromZero ? hn::Zero(kF32)
                        : hn::Load(kF32, sums + i / kVectors * sums_stride + i % kVectors * kLanes);
  }
  for (Index k = 0; k < count; ++k, cached += stride) {
    VF32 columns[kVectors];
    CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
      columns[v] = LoadCached(cached + v * kLanes);
      if (!std::is_same_v<T, float> && v * kLanes % 32 == 0)
        __builtin_prefetch(cached + v * kLanes + ahead, 0, 2);
    }
    CIRCLET_UNROLL for (int i = 0; i < kRows * kVectors; ++i) {
      tile[i] = hn::MulAdd(Splat(rows[i / kVectors][k]), columns[i % kVectors], tile[i]);
    }
  }
  CIRCLET_UNROLL for (int i = 0; i < kRows * kVectors; ++i) {
    hn::Store(tile[i], kF32, sums + i / kVectors * sums_stride + i % kVectors * kLanes);
  }
}

// Turns one row's scores at `visible` into weights, and notes their scale and sum in `statistics`.
void Exponentiate(float* scores, Interval visible, const AttentionTile& tile, float* statistics) {
  const Index begin = visible.begin / kLanes * kLanes, end = RoundUp(visible.end, kLanes);
  const VF32 hidden = Splat(-INFINITY), scale = Splat(tile.scale), cap = Splat(tile.logit_cap);
  const bool capped = tile.logit_cap != 0;
  VF32 largest = hidden;
  const auto scaled = [&](Index at) CIRCLET_INLINE_LAMBDA {
    const VF32 score = hn::Load(kF32, scores + at) * scale;
    return HWY_UNLIKELY(capped) ? Tanh(score / cap) * cap : score;
  };
  const auto keep = [&](Index at, VF32 score) CIRCLET_INLINE_LAMBDA {
    largest = hn::Max(largest, score);
    hn::Store(score, kF32, scores + at);
  };
  // Only the first and the last vector can have hidden lanes.
  VF32 edge = hn::IfThenElse(hn::FirstN(kF32, visible.begin - begin), hidden, scaled(begin));
  const Index last = end - kLanes;
  if (begin < last) {
    keep(begin, edge);
    for (Index at = begin + kLanes; at < last; at += kLanes) keep(at, scaled(at));
    edge = scaled(last);
  }
  keep(last, hn::IfThenElse(hn::FirstN(kF32, visible.end - last), edge, hidden));
  largest = hn::MaxOfLanes(kF32, largest);
  VF32 sum = hn::Zero(kF32);
  for (Index at = begin; at < end; at += kLanes) {
    // Smaller weights count for nothing, and subnormal products of them would be slow.
    const VF32 exponent = hn::Load(kF32, scores + at) - largest;
    const Exp2Parts parts = SplitExp2(exponent, Splat(1.44269504f));
    const VF32 weight = hn::IfThenZeroElse(exponent < Splat(-60.0f), parts.power * parts.scale);
    sum += weight;
    hn::Store(weight, kF32, scores + at);
  }
  statistics[0] = hn::GetLane(largest);
  statistics[1] = hn::GetLane(hn::SumOfLanes(kF32, sum));
}

template <int kRows, typename T>
void AddValues(const HeadPages<T>& cache, const float* const* weights, Interval positions,
               Index ahead, float* partials) {
  const Index stride = PartialFloats(cache.depth);
  for (Index at = positions.begin; at < positions.end;) {
    const Index count = std::min(positions.end, RoundUp(at + 1, kPage)) - at;
    const T* values = ValuesAt(cache, at);
    const Index first = at % kAttentionSegment;
    Index d = 0;
    for (; d + kTileVectors * kLanes <= cache.depth; d += kTileVectors * kLanes) {
      MultiplyCached<kRows, kTileVectors, false>(weights, first, count, values + d, cache.depth,
                                                 ahead, partials + d, stride);
    }
    for (; d < cache.depth; d += kLanes) {
      MultiplyCached<kRows, 1, false>(weights, first, count, values + d, cache.depth, ahead,
                                      partials + d, stride);
    }
    at += count;
  }
}

template <int kRows, typename T>
void AttendRows(const HeadPages<T>& cache, const AttentionTile& tile) {
  Interval any = tile.visible[0], all = any;
  for (const Interval visible : std::span(tile.visible, kRows)) {
    any = {std::min(any.begin, visible.begin), std::max(any.end, visible.end)};
    all = {std::max(all.begin, visible.begin), std::min(all.end, visible.end)};
  }
  HWY_ALIGN float scores[kRows][kAttentionSegment];
  constexpr Index kWidth = kTileVectors * kLanes;
  const Index start = any.begin / kAttentionSegment * kAttentionSegment;
  const Index half_page = kPage * cache.depth;
  for (Index at = any.begin / kWidth * kWidth; at < any.end; at += kWidth) {
    MultiplyCached<kRows, kTileVectors, true>(tile.queries, 0, cache.depth, KeysAt(cache, at),
                                              kPage, half_page, &scores[0][at - start],
                                              kAttentionSegment);
  }

  // A row must not meet the values that it does not see: they may be NaN, which no weight cancels.
  const Index stride = PartialFloats(cache.depth);
  const float* weights[kRows];
  std::fill_n(tile.partials, kRows * stride, 0.0f);
  for (int r = 0; r < kRows; ++r) {
    const Interval visible = tile.visible[r];
    weights[r] = scores[r];
    if (visible.empty()) continue;
    float* partial = tile.partials + r * stride;
    Exponentiate(scores[r], {visible.begin - start, visible.end - start}, tile,
                 partial + cache.depth);
    AddValues<1>(cache, weights + r, {visible.begin, all.empty() ? visible.end : all.begin}, 0,
                 partial);
  }
  if (all.empty()) return;
  const Index next_keys = kAttentionSegment / kPage * cache.page_stride - half_page;
  AddValues<kRows>(cache, weights, all, tile.prefetch_next_segment ? next_keys : 0, tile.partials);
  for (int r = 0; r < kRows; ++r) {
    AddValues<1>(cache, weights + r, {all.end, tile.visible[r].end}, 0, tile.partials + r * stride);
  }
}

template <int kRows>
void Attend(const CacheHead& cache, const AttentionTile& tile) {
  if constexpr (kRows > 1) {
    if (tile.rows < kRows) return Attend<kRows - 1>(cache, tile);
  }
  if constexpr (kWidens && kRows == kAttentionRows) {
    if (tile.widened) return AttendRows<kRows>(SegmentPages(tile.widened, cache.depth), tile);
  }
  AttendRows<kRows>(cache, tile);
}

void Merge(const float* partial, Index depth, float* total) {
  const float sum = partial[depth + 1];
  if (sum == 0) return;
  const float rise = total[depth + 1] == 0 ? INFINITY : partial[depth] - total[depth];
  const float lesser = hn::GetLane(ExpOfNegative(Splat(-std::abs(rise))));
  const float old_factor = rise > 0 ? lesser : 1, new_factor = rise > 0 ? 1 : lesser;
  for (Index d = 0; d < depth; d += kLanes) {
    const VF32 old = hn::Load(kF32, total + d) * Splat(old_factor);
    hn::Store(hn::MulAdd(hn::Load(kF32, partial + d), Splat(new_factor), old), kF32, total + d);
  }
  if (rise > 0) total[depth] = partial[depth];
  total[depth + 1] = total[depth + 1] * old_factor + sum * new_factor;
}

void Normalize(const float* total, Index depth, float* output) {
  const VF32 inverse = Splat(1 / total[depth + 1]);
  for (Index d = 0; d < depth; d += kLanes)
    hn::StoreU(hn::Load(kF32, total + d) * inverse, kF32, output + d);
}

void Rotate(const Rotation& rotation, const float* input, Index heads, float* output) {
  const auto [interleaved, depth, pairs, shift, cosines, sines] = rotation;
  for (Index head = 0; head < heads; ++head, input += depth, output += depth) {
    Index i = 0;
    for (; i + kLanes <= pairs; i += kLanes) {
      const Index first = interleaved ? 2 * i : i, second = first + (interleaved ? kLanes : pairs);
      const VF32 a = hn::LoadU(kF32, input + first), b = hn::LoadU(kF32, input + second);
      const VF32 x = interleaved ? hn::ConcatEven(kF32, b, a) : a;
      const VF32 y = interleaved ? hn::ConcatOdd(kF32, b, a) : b;
      const VF32 new_x = x * hn::LoadU(kF32, cosines + i) - y * hn::LoadU(kF32, sines + i);
      const VF32 new_y =
          x * hn::LoadU(kF32, sines + shift + i) + y * hn::LoadU(kF32, cosines + shift + i);
      if (interleaved) {
        hn::StoreInterleaved2(new_x, new_y, kF32, output + first);
      } else {
        hn::StoreU(new_x, kF32, output + first);
        hn::StoreU(new_y, kF32, output + second);
      }
    }
    for (; i < pairs; ++i) {
      const Index first = interleaved ? 2 * i : i, second = first + (interleaved ? 1 : pairs);
      const float x = input[first], y = input[second];
      output[first] = x * cosines[i] - y * sines[i];
      output[second] = x * sines[shift + i] + y * cosines[shift + i];
    }
    if (output != input) std::copy(input + 2 * pairs, input + depth, output + 2 * pairs);
  }
}

void Gate(const GatedProduct& op, const float* gate, const float* up, Index count, float* output) {
  ForEachVector<kLanes>(count, [&](size_t i, size_t lanes) CIRCLET_INLINE_LAMBDA {
    StoreUpTo(Gated(op.activation, LoadUpTo(kF32, gate + i, lanes), LoadUpTo(kF32, up + i, lanes)),
              kF32, output + i, lanes);
  });
}

constexpr TransformerKernels kKernels = {.store = Store,
                                         .widen = kWidens ? Widen : nullptr,
                                         .attend = Attend<kAttentionRows>,
                                         .merge = Merge,
                                         .normalize = Normalize,
                                         .rotate = Rotate,
                                         .gate = Gate};

CIRCLET_SIMD_END
CIRCLET_EXPORT_KERNELS(TransformerKernels, kKernels)
