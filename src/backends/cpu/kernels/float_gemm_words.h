// The loops of the float GEMM that read weights in their stored encoding: decoding a block of a
// panel, and the product with one row. A new encoding is a Word here and a row in the list.
#pragma once

#include "backends/cpu/kernels/float_gemm_tile.h"
#include "backends/cpu/simd/half.h"

CIRCLET_SIMD_BEGIN

// A vector of words, each with kWeights weights of one column. At(words, i, zero points) gives
// weight i of each, which for integers is yet to be scaled.
template <DataType kType>
struct Word {
  static constexpr bool kScaled = true;
  static constexpr int kBits = kType == DataType::kInt8 ? 8 : kType == DataType::kInt4 ? 4 : 2;
  static constexpr int kWeights = 32 / kBits;

  template <int kIndex>
  static HWY_INLINE VF32 At(VI32 words, VI32 zero_points) {
    const VI32 stored = hn::ShiftRight<32 - kBits>(hn::ShiftLeft<32 - (kIndex + 1) * kBits>(words));
    return hn::ConvertTo(kF32, stored - zero_points);
  }
};

template <int kCount>
struct FloatWord {
  static constexpr bool kScaled = false;
  static constexpr int kWeights = kCount;
};

template <>
struct Word<DataType::kFloat32> : FloatWord<1> {
  template <int>
  static HWY_INLINE VF32 At(VI32 words, VI32 /*zero_points*/) {
    return hn::BitCast(kF32, words);
  }
};

template <>
struct Word<DataType::kFloat16> : FloatWord<2> {
  template <int kIndex>
  static HWY_INLINE VF32 At(VI32 words, VI32 /*zero_points*/) {
    return WidenLowHalves(hn::ShiftRight<16 * kIndex>(words));
  }
};

template <>
struct Word<DataType::kBFloat16> : FloatWord<2> {
  template <int kIndex>
  static HWY_INLINE VF32 At(VI32 words, VI32 /*zero_points*/) {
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
      zero_points_[v] =
          W::kScaled ? hn::LoadU(kI32, args.zero_points + v * kLanes) : hn::Zero(kI32);
      scales_[v] = W::kScaled ? hn::LoadU(kF32, args.scales + v * kLanes) : Splat(1);
    }
  }

  // Calls use(i, v, weights) for weight i of the words in vector v of row `word`.
  template <int kIndex = 0, typename Use>
  HWY_INLINE void ForEach(Index word, const Use& use) const {
    CIRCLET_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const VI32 words = hn::BitCast(kI32, hn::Load(kF32, panel_ + (word * kVectors + v) * kLanes));
      use(kIndex, v, W::template At<kIndex>(words, zero_points_[v]));
    }
    if constexpr (kIndex + 1 < W::kWeights) ForEach<kIndex + 1>(word, use);
  }

  HWY_INLINE VF32 Scaled(int v, VF32 x) const { return W::kScaled ? x * scales_[v] : x; }

  // The processor's own prefetcher stops at every page.
  template <int kRows>
  HWY_INLINE void PrefetchAhead(Index word) const {
    // Arm has few slots for loads, and its prefetcher fills in the lines between.
    constexpr int kAhead = 4096, kLine = HWY_ARCH_ARM ? 256 : 64;
    const char* ahead = reinterpret_cast<const char*>(panel_ + word * kVectors * kLanes);
    Advance(ahead, kAhead);
    CIRCLET_UNROLL
    for (int i = 0; i < kRows * kVectors * kVectorBytes; i += kLine) __builtin_prefetch(ahead + i);
  }

 private:
  const float* panel_;
  VI32 zero_points_[kVectors];
  VF32 scales_[kVectors];
};

template <typename W, int kVectors>
void DecodeBy(const PanelArgs& args, Index words, float* panel) {
  const WordReader<W, kVectors> reader(args);
  for (Index word = 0; word < words; ++word, panel += W::kWeights * kVectors * kLanes) {
    reader.template PrefetchAhead<1>(word);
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
  constexpr int kWays = W::kScaled ? 2 : 4;
  constexpr int kTurn = std::max(kWays / W::kWeights, 1);
  const WordReader<W, kVectors> reader(args);
  VF32 sums[1][kVectors];
  VF32 ways[kWays][kVectors];
  StartTile(args.bias, sums);
  StartTile(nullptr, ways);
  const ptrdiff_t words = args.segment_length / W::kWeights;
  ptrdiff_t word = 0;
  for (; word + kTurn <= words; word += kTurn) {
    if (prefetch) reader.template PrefetchAhead<kTurn>(word);
    CIRCLET_UNROLL
    for (int w = 0; w < kTurn; ++w) {
      reader.ForEach(word + w, [&](int i, int v, VF32 weights) CIRCLET_INLINE_LAMBDA {
        const int at = w * W::kWeights + i;
        AddProduct<kInput>(ways[at % kWays][v], SplatFrom(args.a.data + word * W::kWeights, at),
                           weights);
      });
    }
  }
  for (; word < words; ++word) {
    reader.ForEach(word, [&](int i, int v, VF32 weights) CIRCLET_INLINE_LAMBDA {
      AddProduct<kInput>(ways[i % kWays][v], Splat(args.a.data[word * W::kWeights + i]), weights);
    });
  }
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
