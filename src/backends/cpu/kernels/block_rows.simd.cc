#include <algorithm>
#include <bit>
#include <cmath>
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

template <int kVectors>
HWY_INLINE void StoreLowBytes(const VI32 (&lanes)[kVectors], int8_t* to) {
#if HWY_ARCH_ARM
  CIRCLET_UNROLL for (int v = 0; v < kVectors; v += 4) {
    const auto halves = [&](int first) CIRCLET_INLINE_LAMBDA {
      return vreinterpretq_s8_s16(vuzpq_s16(vreinterpretq_s16_s32(lanes[first].raw),
                                            vreinterpretq_s16_s32(lanes[first + 1].raw))
                                      .val[0]);
    };
    vst1q_s8(to + v * kLanes, vuzpq_s8(halves(v), halves(v + 2)).val[0]);
  }
#else
  constexpr hn::FixedTag<uint8_t, kLanes> kBytes;
  CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
    hn::StoreU(hn::DemoteTo(kBytes, lanes[v] & hn::Set(kI32, 0xFF)), kBytes,
               reinterpret_cast<uint8_t*>(to) + v * kLanes);
  }
#endif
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

  const VF32 rounder = Splat(0x1.8p23f);  // A sum with it has the nearest integer in its low bits.
  CIRCLET_UNROLL for (int group = 0; group < kLanes; ++group) {
    parts[group] = hn::Zero(kI32);
    if (group >= count) continue;
    VI32 rounded[kVectors];
    CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
      rounded[v] = hn::BitCast(kI32, hn::MulAdd(load(group, v), Splat(inverses[group]), rounder));
      parts[group] += rounded[v];
    }
    StoreLowBytes(rounded, to[group * step].values);
  }
  // The low 22 bits of a rounder are zero, so those of a sum are free of the rounders.
  const VI32 sums = hn::ShiftRight<10>(hn::ShiftLeft<10>(
      ReduceEach(parts, [](VI32 a, VI32 b) CIRCLET_INLINE_LAMBDA { return a + b; })));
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

// kVectors vectors from `column` on, each of `count` lanes or more.
template <int kVectors>
HWY_INLINE void FinishColumns(const float* sums, Interval rows, const BlockEpilogue& e,
                              Index column, size_t count) {
  const bool adjusts = e.bias || e.range.min != -INFINITY || e.range.max != INFINITY;
  VF32 biases[kVectors];
  CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
    biases[v] = e.bias ? LoadUpTo(kF32, e.bias + column + v * kLanes, count) : hn::Zero(kF32);
  }
  const float* from = sums + column;
  for (Index row = rows.begin; row < rows.end; ++row, from += kStripColumns) {
    const Index at = row * e.stride + column;
    VF32 values[kVectors];
    const auto update = [&](const auto& function) CIRCLET_INLINE_LAMBDA {
      CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) values[v] = function(values[v], v);
    };
    const auto up = [&](int v) CIRCLET_INLINE_LAMBDA {
      return hn::Load(kF32, from + BlockPanel::kColumns + v * kLanes);
    };
    CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) values[v] = hn::Load(kF32, from + v * kLanes);
    if (adjusts) {
      update([&](VF32 value, int v) CIRCLET_INLINE_LAMBDA {
        return Clamp(value + biases[v], Splat(e.range.min), Splat(e.range.max));
      });
    }
    if (e.gate) {
      const GatedProduct::Gate activation = e.gate->activation;
      update([&](VF32 value, int v)
                 CIRCLET_INLINE_LAMBDA { return Gated(activation, value, up(v)); });
    }
    if (e.residual) {
      update([&](VF32 value, int v) CIRCLET_INLINE_LAMBDA {
        return value + LoadUpTo(kF32, e.residual + at + v * kLanes, count);
      });
    }
    CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
      StoreUpTo(values[v], kF32, e.output + at + v * kLanes, count);
    }
  }
}

void Finish(const float* sums, Interval rows, const BlockEpilogue& given) {
  const BlockEpilogue e = given;  // Which the stores then cannot change.
  if (e.columns == BlockPanel::kColumns) {
    return FinishColumns<BlockPanel::kColumns / kLanes>(sums, rows, e, 0, kLanes);
  }
  for (Index column = 0; column < e.columns; column += kLanes) {
    FinishColumns<1>(sums, rows, e, column, e.columns - column);
  }
}

constexpr BlockRowKernels kKernels = {.quantize = Quantize, .finish = Finish};

CIRCLET_SIMD_END
CIRCLET_EXPORT_KERNELS(BlockRowKernels, kKernels)
