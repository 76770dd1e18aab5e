#include "backends/cpu/hybrid/vector_kernels.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "backends/cpu/quant/intrinsics.h"
#include "base/half.h"

CIRCLET_SIMD_BEGIN

using hybrid::kUnit;
using hybrid::VectorProduct;

constexpr int kStreams = 4;
// Far enough ahead to cover the latency of memory, and the first access to each page.
constexpr uintptr_t kPrefetchBytes = 1024;
constexpr Index kWords = kVectorBytes / 2;

HWY_INLINE void PrefetchAhead(const std::byte* weights) {
  __builtin_prefetch(
      reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(weights) + kPrefetchBytes));
}

// Each stream takes a run of the columns. sum(columns, sums) works on one column of each.
template <typename Sum>
HWY_INLINE void ForEachColumn(const VectorProduct& product, const Sum& sum) {
  const Index run = DivideUp(product.columns.size(), kStreams);
  for (Index i = 0; i < run; ++i) {
    Index columns[kStreams];
    CIRCLET_UNROLL for (int s = 0; s < kStreams; ++s) {
      columns[s] = std::min(product.columns.begin + s * run + i, product.columns.end - 1);
    }
    float sums[kStreams];
    sum(columns, sums);
    if (product.sums != nullptr) continue;
    CIRCLET_UNROLL for (int s = 0; s < kStreams; ++s) {
      const float result = product.bias ? sums[s] + product.bias[columns[s]] : sums[s];
      product.output[columns[s]] = product.range.Clamp(result);
    }
  }
}

// A vector of weights is taken as words, and each field of those in turn is multiplied by a vector
// of the row. That needs only shifts, which are faster than shuffles.
template <int kBits>
struct Fields {
  static constexpr int kCount = 16 / kBits;

  static void Prepare(const uint8_t* bytes, Index depth, int zero, int16_t* row) {
    constexpr Index kStep = kCount * kWords;
    for (Index first = 0; first < depth; first += kStep, row += kStep) {
      VI16 words[kCount];
      CIRCLET_UNROLL for (int v = 0; v < kCount; ++v) {
        const Index at = std::min(first + v * kWords, depth);
        const auto part = LoadUpTo(hn::Half<decltype(kU8)>(), bytes + at, depth - at);
        words[v] = hn::PromoteTo(kI16, part) - hn::Set(kI16, static_cast<int16_t>(zero));
      }
      // Each round moves the lowest bit of the index to the top.
      for (int round = 1; round < kCount; round *= 2) {
        VI16 next[kCount];
        CIRCLET_UNROLL for (int v = 0; v < kCount / 2; ++v) {
          next[v] = hn::ConcatEven(kI16, words[2 * v + 1], words[2 * v]);
          next[kCount / 2 + v] = hn::ConcatOdd(kI16, words[2 * v + 1], words[2 * v]);
        }
        CIRCLET_UNROLL for (int v = 0; v < kCount; ++v) words[v] = next[v];
      }
      CIRCLET_UNROLL for (int v = 0; v < kCount; ++v) hn::StoreU(words[v], kI16, row + v * kWords);
    }
  }

  template <int kField = 0>
  static HWY_INLINE VI32 Dot(VI16 weights, const int16_t* row) {
    const VI16 inputs = hn::Load(kI16, row + kField * kWords);
    if constexpr (kField == kCount - 1) {
      return MultiplyPairs(hn::ShiftRight<16 - kBits>(weights), inputs);
    } else {
      const VI16 field =
          hn::ShiftRight<16 - kBits>(hn::ShiftLeft<16 - kBits*(kField + 1)>(weights));
      return MultiplyPairs(field, inputs) + Dot<kField + 1>(weights, row);
    }
  }

  static void Multiply(const VectorProduct& product) {
    const Index bytes = product.depth * kBits / 8;
    const auto* row = static_cast<const int16_t*>(product.row);
    ForEachColumn(product, [&](const Index* columns, float* sums) CIRCLET_INLINE_LAMBDA {
      const std::byte* weights[kStreams];
      VI32 totals[kStreams];
      CIRCLET_UNROLL for (int s = 0; s < kStreams; ++s) {
        weights[s] = product.weights + columns[s] * bytes;
        totals[s] = hn::Zero(kI32);
      }
      const auto add = [&](int s, Index at, Index count) CIRCLET_INLINE_LAMBDA {
        const VU8 packed = LoadUpTo(kU8, reinterpret_cast<const uint8_t*>(weights[s] + at), count);
        totals[s] += Dot(hn::BitCast(kI16, packed), row + at * kCount / 2);
      };
      constexpr Index kLine = 64;
      Index at = 0;
      for (; at + kLine <= bytes; at += kLine) {
        CIRCLET_UNROLL for (int s = 0; s < kStreams; ++s) PrefetchAhead(weights[s] + at);
        CIRCLET_UNROLL for (Index v = 0; v < kLine; v += kVectorBytes) {
          CIRCLET_UNROLL for (int s = 0; s < kStreams; ++s) add(s, at + v, kVectorBytes);
        }
      }
      for (; at < bytes; at += kVectorBytes) {
        CIRCLET_UNROLL for (int s = 0; s < kStreams; ++s) add(s, at, bytes - at);
      }
      CIRCLET_UNROLL for (int s = 0; s < kStreams; ++s) {
        const int32_t total = hn::GetLane(hn::SumOfLanes(kI32, totals[s]));
        if (product.sums != nullptr) product.sums[columns[s]] = total;
        sums[s] = static_cast<float>(total) *
                  (product.row_scale * product.scales[columns[s] * product.scale_step]);
      }
    });
  }
};

// A unit of bytes.
struct ByteUnit {
  static constexpr Index kBytes = kUnit;
  static constexpr Index kPreparedFloats = kUnit;
  static constexpr float kExcess = 1;

  static void Prepare(const float* values, Index depth, float* row) {
    std::copy_n(values, depth, row);
  }

  static HWY_INLINE VF32 Values(const std::byte* unit, int vector) {
    const auto* bytes = reinterpret_cast<const int8_t*>(unit) + vector * kLanes;
    return hn::ConvertTo(kF32,
                         hn::PromoteTo(kI32, hn::LoadU(hn::FixedTag<int8_t, kLanes>(), bytes)));
  }

  static HWY_INLINE VF32 Dot(const std::byte* unit, const float* row) {
    VF32 sum = Values(unit, 0) * hn::Load(kF32, row);
    CIRCLET_UNROLL for (int v = 1; v < kUnit / kLanes; ++v) {
      sum = hn::MulAdd(Values(unit, v), hn::Load(kF32, row + v * kLanes), sum);
    }
    return sum;
  }

  static HWY_INLINE void Decode(const std::byte* unit, VF32 scale, float* values) {
    CIRCLET_UNROLL for (int v = 0; v < kUnit / kLanes; ++v) {
      hn::StoreU(Values(unit, v) * scale, kF32, values + v * kLanes);
    }
  }
};

// A unit of nibbles, as four 32-bit words. Nibble n of a word is masked and converted where it
// lies, without a shift, and the row is divided by 16^n instead. All but the top nibble, which has
// the word's sign, are then 8 too high, so the row also has a vector that takes that off again.
template <bool kGgml>
struct NibbleUnit {
  static constexpr Index kBytes = kUnit / 2;
  static constexpr Index kPreparedFloats = kUnit + kLanes;
  static constexpr float kExcess = 0x1p14f;  // Centres the row's factors on 1, to keep its range.

  static void Prepare(const float* values, Index depth, float* row) {
    for (Index first = 0; first < depth; first += kUnit, row += kPreparedFloats) {
      float offsets[kLanes] = {};
      CIRCLET_UNROLL for (int i = 0; i < kUnit; ++i) {
        const int nibble = i / 4, word = i % 4;
        const float x =
            values[first + (kGgml ? 4 * word + nibble / 2 + nibble % 2 * 16 : 8 * word + nibble)];
        row[i] = x * (kExcess / static_cast<float>(1 << 4 * nibble));
        if (nibble < 7) offsets[i % kLanes] -= x * (8 * kExcess);
      }
      std::copy_n(offsets, kLanes, row + kUnit);
    }
  }

  static HWY_INLINE VF32 Dot(const std::byte* unit, const float* row) {
    alignas(64) static constexpr auto kMasks = [] {
      std::array<uint32_t, kUnit> masks{};
      for (int i = 0; i < kUnit; ++i) masks[i] = 0xFu << i / 4 * 4;
      return masks;
    }();
    const auto words =
        hn::BitCast(kU32, hn::LoadDup128(kU8, reinterpret_cast<const uint8_t*>(unit))) ^
        hn::Set(kU32, kGgml ? 0x80000000u : 0x08888888u);
    VF32 sum = hn::Load(kF32, row + kUnit);
    CIRCLET_UNROLL for (int i = 0; i < kUnit; i += kLanes) {
      const VI32 nibbles = hn::BitCast(kI32, words & hn::Load(kU32, kMasks.data() + i));
      sum = hn::MulAdd(hn::ConvertTo(kF32, nibbles), hn::Load(kF32, row + i), sum);
    }
    return sum;
  }

  static HWY_INLINE void Decode(const std::byte* unit, VF32 scale, float* values) {
    const hn::FixedTag<uint8_t, 16> d;
    const auto eight = hn::Set(d, 8);
    const auto packed =
        hn::LoadU(d, reinterpret_cast<const uint8_t*>(unit)) ^ hn::Set(d, kGgml ? 0 : 0x88);
    const auto low = (packed & hn::Set(d, 15)) - eight, high = hn::ShiftRight<4>(packed) - eight;
    alignas(16) uint8_t bytes[kUnit];
    hn::Store(kGgml ? low : hn::InterleaveLower(d, low, high), d, bytes);
    hn::Store(kGgml ? high : hn::InterleaveUpper(d, low, high), d, bytes + 16);
    ByteUnit::Decode(reinterpret_cast<const std::byte*>(bytes), scale, values);
  }
};

HWY_INLINE VF32 SplatHalf(const std::byte* from) {
  uint16_t bits;
  std::memcpy(&bits, from, sizeof(bits));
#if HWY_TARGET == HWY_SSE4
  return Splat(HalfToFloat(bits));
#else
  const auto halves = hn::Set(hn::FixedTag<uint16_t, kLanes>(), bits);
  return hn::PromoteTo(kF32, hn::BitCast(hn::FixedTag<hwy::float16_t, kLanes>(), halves));
#endif
}

// GGML has a float16 scale before each unit.
template <typename Unit, bool kGgml>
struct Blocks {
  static constexpr Index kHeader = kGgml ? 2 : 0;
  static constexpr Index kStride = kHeader + Unit::kBytes;

  static void Multiply(const VectorProduct& product) {
    const Index units = product.depth / kUnit;
    const Index block_units = product.block / kUnit, blocks = units / block_units;
    ForEachColumn(product, [&](const Index* columns, float* sums) CIRCLET_INLINE_LAMBDA {
      const std::byte* weights[kStreams];
      const float* scales[kStreams];
      VF32 totals[kStreams];
      CIRCLET_UNROLL for (int s = 0; s < kStreams; ++s) {
        weights[s] = product.weights + columns[s] * units * kStride;
        scales[s] = kGgml ? nullptr : product.scales + columns[s] * blocks;
        totals[s] = hn::Zero(kF32);
      }
      const auto* row = static_cast<const float*>(product.row);
      for (Index at = 0, block = 0, left = block_units; at < units * kStride; at += kStride) {
        CIRCLET_UNROLL for (int s = 0; s < kStreams; ++s) {
          const std::byte* unit = weights[s] + at;
          PrefetchAhead(unit);
          const VF32 scale = kGgml ? SplatHalf(unit) : Splat(scales[s][block]);
          totals[s] = hn::MulAdd(Unit::Dot(unit + kHeader, row), scale, totals[s]);
        }
        row += Unit::kPreparedFloats;
        if (!kGgml && --left == 0) {
          left = block_units;
          ++block;
        }
      }
      CIRCLET_UNROLL for (int s = 0; s < kStreams; ++s) {
        sums[s] = hn::GetLane(hn::SumOfLanes(kF32, totals[s])) * (1 / Unit::kExcess);
      }
    });
  }

  static void Decode(const VectorProduct& product) {
    const Index blocks = product.depth / product.block, block_units = product.block / kUnit;
    const std::byte* unit =
        product.weights + product.columns.begin * blocks * block_units * kStride;
    float* values = product.output;
    for (Index block = product.columns.begin * blocks; block < product.columns.end * blocks;
         ++block) {
      const VF32 scale = kGgml ? SplatHalf(unit) : Splat(product.scales[block]);
      for (Index i = 0; i < block_units; ++i, unit += kStride, values += kUnit) {
        Unit::Decode(unit + kHeader, scale, values);
      }
    }
  }

  static constexpr hybrid::BlockFormat kFormat = {Unit::Prepare, Multiply, Decode};
};

constexpr hybrid::VectorKernels kKernels = {.int8 = {Fields<8>::Prepare, Fields<8>::Multiply},
                                            .int4 = {Fields<4>::Prepare, Fields<4>::Multiply},
                                            .block_int8 = Blocks<ByteUnit, false>::kFormat,
                                            .block_int4 = Blocks<NibbleUnit<false>, false>::kFormat,
                                            .ggml_q8 = Blocks<ByteUnit, true>::kFormat,
                                            .ggml_q4 = Blocks<NibbleUnit<true>, true>::kFormat};

CIRCLET_SIMD_END
CIRCLET_EXPORT_KERNELS(hybrid::VectorKernels, kKernels)
