#include <algorithm>
#include <bit>
#include <cstring>

#include "backends/cpu/kernels/blocks.h"
#include "backends/cpu/kernels/gate.h"
#include "backends/cpu/simd/partial.h"

CIRCLET_SIMD_BEGIN

// Lane i of the result combines the lanes of vectors[i]. A tree of pairs takes two shuffles for
// each vector, where reducing each on its own takes one for each doubling of its width.
template <typename Combine>
HWY_INLINE VI32 ReduceEach(VI32 (&vectors)[kLanes], const Combine& combine) {
  CIRCLET_UNROLL for (int count = kLanes / 2; count > 0; count /= 2) {
    CIRCLET_UNROLL for (int i = 0; i < count; ++i) {
      const VI32 low = vectors[2 * i], high = vectors[2 * i + 1];
      vectors[i] = combine(hn::ConcatEven(kI32, high, low), hn::ConcatOdd(kI32, high, low));
    }
  }
  return vectors[0];
}

// `count` <= kLanes groups in a row, to places `step` apart.
template <int kGroup>
HWY_INLINE void QuantizeGroups(const float* input, Index count, QuantizedGroup<kGroup>* to,
                               Index step) {
  constexpr int kVectors = kGroup / kLanes;
  const auto load = [&](Index group, int v) CIRCLET_INLINE_LAMBDA {
    return hn::LoadU(kF32, input + std::min(group, count - 1) * kGroup + v * kLanes);
  };
  // Magnitudes compare as integers, where a NaN is the largest, and so reaches the scale.
  VI32 parts[kLanes];
  CIRCLET_UNROLL for (int group = 0; group < kLanes; ++group) {
    parts[group] = hn::BitCast(kI32, hn::Abs(load(group, 0)));
    CIRCLET_UNROLL for (int v = 1; v < kVectors; ++v) {
      parts[group] = hn::Max(parts[group], hn::BitCast(kI32, hn::Abs(load(group, v))));
    }
  }
  const VI32 largest =
      ReduceEach(parts, [](VI32 a, VI32 b) CIRCLET_INLINE_LAMBDA { return hn::Max(a, b); });
  const VI32 least = hn::Set(kI32, std::bit_cast<int32_t>(1e-35f));  // Whose inverse is finite.
  const VF32 peak = hn::BitCast(kF32, hn::Max(largest, least));
  const VF32 scale = peak * Splat(1.0f / 127);
  HWY_ALIGN float inverses[kLanes], scales[kLanes], real_sums[kLanes];
  HWY_ALIGN int32_t offsets[kLanes];
  hn::Store(Splat(127) / peak, kF32, inverses);

  constexpr hn::FixedTag<int8_t, kLanes> kBytes;
  const VF32 rounder = Splat(0x1.8p23f);  // A sum with it has the nearest integer in its low bits.
  CIRCLET_UNROLL for (int group = 0; group < kLanes; ++group) {
    parts[group] = hn::Zero(kI32);
    if (group >= count) continue;
    CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
      const VF32 rounded = hn::MulAdd(load(group, v), Splat(inverses[group]), rounder);
      const VI32 steps = hn::BitCast(kI32, rounded) - hn::BitCast(kI32, rounder);
      hn::StoreU(hn::DemoteTo(kBytes, steps), kBytes, to[group * step].values + v * kLanes);
      parts[group] += steps;
    }
  }
  const VI32 sums = ReduceEach(parts, [](VI32 a, VI32 b) CIRCLET_INLINE_LAMBDA { return a + b; });
  hn::Store(scale, kF32, scales);
  hn::Store(hn::ShiftLeft<7>(hn::Neg(sums)), kI32, offsets);
  hn::Store(hn::ConvertTo(kF32, sums) * scale, kF32, real_sums);
  for (Index group = 0; group < count; ++group) {
    to[group * step].scale = scales[group];
    to[group * step].offset = offsets[group];
    to[group * step].sum = real_sums[group];
  }
}

template <int kGroup>
void QuantizeTile(const float* input, Index rows, Index depth, Index tile_rows, std::byte* tile) {
  const Index groups = depth / kGroup;
  if (rows < tile_rows) std::memset(tile, 0, tile_rows * QuantizedRowBytes(depth, kGroup));
  auto* to = reinterpret_cast<QuantizedGroup<kGroup>*>(tile);
  for (Index row = 0; row < rows; ++row) {
    for (Index group = 0; group < groups; group += kLanes) {
      QuantizeGroups(input + row * depth + group * kGroup, std::min<Index>(kLanes, groups - group),
                     to + group * tile_rows + row, tile_rows);
    }
  }
}

void Quantize(const float* input, Index rows, Index depth, int group, Index tile_rows,
              std::byte* tile) {
  (group == 16 ? QuantizeTile<16> : QuantizeTile<32>)(input, rows, depth, tile_rows, tile);
}

void Finish(const float* sums, Interval rows, const BlockEpilogue& given) {
  const BlockEpilogue e = given;  // Which the stores then cannot change.
  for (Index column = 0; column < e.columns; column += kLanes) {
    const size_t count = e.columns - column;
    const VF32 bias = e.bias ? LoadUpTo(kF32, e.bias + column, count) : hn::Zero(kF32);
    for (Index row = 0; row < rows.size(); ++row) {
      const float* from = sums + row * kStripColumns + column;
      const Index at = (rows.begin + row) * e.stride + column;
      VF32 value = Clamp(hn::Load(kF32, from) + bias, Splat(e.range.min), Splat(e.range.max));
      if (e.gate)
        value = Gated(e.gate->activation, value, hn::Load(kF32, from + BlockPanel::kColumns));
      if (e.residual) value += LoadUpTo(kF32, e.residual + at, count);
      StoreUpTo(value, kF32, e.output + at, count);
    }
  }
}

constexpr BlockRowKernels kKernels = {.quantize = Quantize, .finish = Finish};

CIRCLET_SIMD_END
CIRCLET_EXPORT_KERNELS(BlockRowKernels, kKernels)
