// The loops of the float GEMM that read weights in their stored encoding: decoding a block of a
// panel, and the product with one row. A new encoding is a Word here and a row in the list.
#pragma once

#include "backends/cpu/kernels/float_gemm_tile.h"
#include "backends/cpu/simd/half.h"

CIRCLET_SIMD_BEGIN

// A vector of words, each with kWeights weights of one column. At(words, i, zeros) gives
// weight i of each, which for integers is yet to be scaled.
template <DataType kType>
struct Word {
  static constexpr bool kScaled = true;
  static constexpr int kBits = kType == DataType::kInt8 ? 8 : kType == DataType::kInt4 ? 4 : 2;
  static constexpr int kWeights = 32 / kBits;

  // A field is made unsigned and put in the last bits of kCounter, which is quicker than
  // converting.
  static constexpr float kCounter = 0x1p23f;
  static constexpr uint32_t kMask = (1 << kBits) - 1, kHalf = 1 << (kBits - 1);

  static HWY_INLINE VF32 Zeros(const int32_t* zero_points) {
    return hn::ConvertTo(kF32, hn::LoadU(kI32, zero_points)) + Splat(kCounter + kHalf);
  }

  template <int kIndex>
  static HWY_INLINE VF32 At(VI32 words, VF32 zeros) {
    constexpr hn::FixedTag<uint32_t, kLanes> kBitsTag;
    const auto raised = hn::BitCast(kBitsTag, words) ^ hn::Set(kBitsTag, ~0u / kMask * kHalf);
    auto counted = hn::ShiftRight<kIndex * kBits>(raised);
    const auto mask = hn::Set(kBitsTag, kMask), counter = hn::BitCast(kBitsTag, Splat(kCounter));
#if HWY_ARCH_ARM_A64
    // GCC would make two instructions of this.
    asm("bif %0.16b, %1.16b, %2.16b" : "+w"(counted.raw) : "w"(counter.raw), "w"(mask.raw));
#else
    counted = (counted & mask) | counter;
#endif
    return hn::BitCast(kF32, counted) - zeros;
  }
};

template <int kCount>
struct FloatWord {
  static constexpr bool kScaled = false;
  static constexpr int kWeights = kCount;

  static HWY_INLINE VF32 Zeros(const int32_t* /*zero_points*/) { return hn::Zero(kF32); }
};

template <>
struct Word<DataType::kFloat32> : FloatWord<1> {
  template <int>
  static HWY_INLINE VF32 At(VI32 words, VF32 /*zeros*/) {
    return hn::BitCast(kF32, words);
  }
};

template <>
struct Word<DataType::kFloat16> : FloatWord<2> {
  template <int kIndex>
  static HWY_INLINE VF32 At(VI32 words, VF32 /*zeros*/) {
    return WidenLowHalves(hn::ShiftRight<16 * kIndex>(words));
  }
};

template <>
struct Word<DataType::kBFloat16> : FloatWord<2> {
  template <int kIndex>
  static HWY_INLINE VF32 At(VI32 words, VF32 /*zeros*/) {
    return hn::BitCast(kF32,
                       kIndex == 0 ? hn::ShiftLeft<16>(words) : words & hn::Set(kI32, -0x10000));
  }
};

// Reads a panel that is kVectors wide.
template <typename W, int kVectors>
class WordReader {
 public:
  HWY_INLINE explicit WordReader(const PanelArgs& args) : panel_(args.b) {
    CIRCLET_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      zeros_[v] = W::Zeros(W::kScaled ? args.zero_points + v * kLanes : nullptr);
      scales_[v] = W::kScaled ? hn::LoadU(kF32, args.scales + v * kLanes) : Splat(1);
    }
  }

  // Calls use(i, v, weights) for weight i of the words in vector v of row `word`.
  template <typename Use>
  HWY_INLINE void ForEach(Index word, const Use& use) const {
    VI32 words[kVectors];
    CIRCLET_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      words[v] = hn::BitCast(kI32, hn::Load(kF32, panel_ + (word * kVectors + v) * kLanes));
    }
    ForEachFrom<0>(words, use);
  }

  HWY_INLINE VF32 Scaled(int v, VF32 x) const { return W::kScaled ? x * scales_[v] : x; }

  template <int kRows>
  HWY_INLINE void Prefetch(Index word) const {
    // Arm has few slots for loads, and its prefetcher fills in the lines between.
    constexpr int kFloatsApart = HWY_ARCH_ARM ? 128 : 16;
    CIRCLET_UNROLL
    for (int i = 0; i < kRows * kVectors * kLanes; i += kFloatsApart)
      PrefetchAhead<4096>(panel_ + word * kVectors * kLanes + i);
  }

 private:
  template <int kIndex, typename Use>
  HWY_INLINE void ForEachFrom(const VI32 (&words)[kVectors], const Use& use) const {
    CIRCLET_UNROLL
    for (int v = 0; v < kVectors; ++v) use(kIndex, v, W::template At<kIndex>(words[v], zeros_[v]));
    if constexpr (kIndex + 1 < W::kWeights) ForEachFrom<kIndex + 1>(words, use);
  }

  const float* panel_;
  VF32 zeros_[kVectors];
  VF32 scales_[kVectors];
};

template <typename W, int kVectors>
void DecodeBy(const PanelArgs& args, Index words, float* panel) {
  const WordReader<W, kVectors> reader(args);
  for (Index word = 0; word < words; ++word, panel += W::kWeights * kVectors * kLanes) {
    reader.template Prefetch<1>(word);
    reader.ForEach(word, [&](int i, int v, VF32 weights) CIRCLET_INLINE_LAMBDA {
      hn::Store(reader.Scaled(v, weights), kF32, panel + (i * kVectors + v) * kLanes);
    });
  }
}

template <DataType kWeights>
void Decode(const PanelArgs& args, Index words, float* panel) {
  WithVectors(args.cols, [&](auto vectors) {
    DecodeBy<Word<kWeights>, decltype(vectors)::value>(args, words, panel);
  });
}

// Of floats that fill whole blocks of 16 bytes. Arm multiplies by a lane, so a block is one load.
HWY_INLINE VF32 SplatFrom(const float* floats, int index) {
#if HWY_ARCH_ARM_A64
  return Splat(hn::LoadU(kF32, floats + (index & -kLanes)).raw[index % kLanes]);
#else
  return Splat(floats[index]);
#endif
}

template <DataType kInput, typename W, int kVectors>
void MultiplyVectorBy(const PanelArgs& args, bool prefetch) {
  // Independent sums, to cover the latency of a multiply-add. Decoding covers some of it too.
  constexpr int kWays = W::kScaled || (HWY_ARCH_ARM && kVectors == 4) ? 2 : 4;
  // A longer turn spares Arm every other prefetch.
  constexpr int kTurn = std::max((HWY_ARCH_ARM_A64 ? 8 : kWays) / W::kWeights, 1);
  const WordReader<W, kVectors> reader(args);
  VF32 sums[1][kVectors];
  VF32 ways[kWays][kVectors];
  StartTile(args.bias, sums);
  StartTile(nullptr, ways);
  const ptrdiff_t words = args.segment_length / W::kWeights;
  ptrdiff_t word = 0;
  const auto take = [&](int count) CIRCLET_INLINE_LAMBDA {
    const float* const inputs = args.a.data + word * W::kWeights;
    CIRCLET_UNROLL
    for (int w = 0; w < kTurn; ++w) {
      if (w == count) break;
      reader.ForEach(word + w, [&](int i, int v, VF32 weights) CIRCLET_INLINE_LAMBDA {
        const int at = w * W::kWeights + i;
        const VF32 input = count == kTurn ? SplatFrom(inputs, at) : Splat(inputs[at]);
        AddProduct<kInput>(ways[at % kWays][v], input, weights);
      });
    }
  };
  for (; word + kTurn <= words; word += kTurn) {
    if (prefetch) reader.template Prefetch<kTurn>(word);
    take(kTurn);
  }
  for (; word < words; ++word) take(1);
  CIRCLET_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    VF32 sum = ways[0][v] + ways[1][v];
    if constexpr (kWays == 4) sum += ways[2][v] + ways[3][v];
    sums[0][v] += reader.Scaled(v, sum);
  }
  FinishTile(args, args.addend, args.c, sums);
}

// Words that AddProduct takes as they are count as kFloat32.
template <DataType kInput, DataType kWeights>
void MultiplyVector(const PanelArgs& args, bool prefetch) {
  WithVectors(args.cols, [&](auto vectors) {
    MultiplyVectorBy<kInput, Word<kWeights>, decltype(vectors)::value>(args, prefetch);
  });
}

CIRCLET_SIMD_END
