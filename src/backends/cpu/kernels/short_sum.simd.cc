#include "backends/cpu/kernels/short_sum.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "backends/cpu/kernels/intrinsics.h"
#include "backends/cpu/simd/registers.h"

CIRCLET_SIMD_BEGIN

#if defined(CIRCLET_MULTIPLIES_WORDS)

using hybrid::kChunk;
using hybrid::LargePair;
using hybrid::ShortSumBlock;

constexpr hn::FixedTag<int8_t, kVectorBytes> kI8;
constexpr hn::FixedTag<uint16_t, kVectorBytes / 2> kU16;
using VU16 = hn::Vec<decltype(kU16)>;

constexpr int kVectors = hybrid::kShortSumVectors;
constexpr int kGroups = kChunk / 4;
constexpr Index kPanelLanes = kVectors * kLanes;
constexpr Index kGroupBytes = kVectors * kVectorBytes;
// A staged chunk of a row is its inputs and then the two words to start from.
constexpr Index kStagedBytes = kChunk + 4;

HWY_INLINE VI32 LoadGroup(const uint8_t* weights, int vector) {
  return hn::BitCast(kI32, hn::Load(kU8, weights + vector * kVectorBytes));
}

void FinishPanel(uint8_t* weights, Index depth, int32_t* norms) {
  for (Index chunk = 0; chunk < depth / kChunk; ++chunk, weights += kGroups * kGroupBytes) {
    VI32 largest[2] = {hn::Zero(kI32), hn::Zero(kI32)};
    CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
      VI32 both = hn::Zero(kI32), second = both;
      CIRCLET_UNROLL for (int g = 0; g < kGroups; ++g) {
        const VI16 group = hn::BitCast(kI16, LoadGroup(weights + g * kGroupBytes, v));
        const VI16 even = hn::ShiftRight<8>(hn::ShiftLeft<8>(group)),
                   odd = hn::ShiftRight<8>(group);
        const VI16 upper = Pair(0, -1);
        both += MultiplyPairs(even, even) + MultiplyPairs(odd, odd);
        second += MultiplyPairs(even & upper, even) + MultiplyPairs(odd & upper, odd);
        hn::Store(hn::BitCast(kU8, group) ^ hn::Set(kU8, 0x80), kU8,
                  weights + g * kGroupBytes + v * kVectorBytes);
      }
      largest[0] = hn::Max(largest[0], both - second);
      largest[1] = hn::Max(largest[1], second);
    }
    for (const VI32& norm : largest) {
      *norms = std::max(*norms, hn::GetLane(hn::MaxOfLanes(kI32, norm)));
      ++norms;
    }
  }
}

// Each word becomes the sum of those in its place in the four groups of its chunk.
template <bool kSaturates>
HWY_INLINE VU16 SumOverGroups(VU16 words) {
  const VU16 near = hn::BitCast(kU16, hn::Shuffle2301(hn::BitCast(kI32, words)));
  words = kSaturates ? hn::SaturatedAdd(words, near) : words + near;
  const VU16 far = hn::BitCast(kU16, hn::Shuffle1032(hn::BitCast(kI32, words)));
  return kSaturates ? hn::SaturatedAdd(words, far) : words + far;
}

HWY_INLINE auto Exceeds(VU16 a, VU16 b) { return hn::SaturatedSub(a, b) != hn::Zero(kU16); }

// Stages up to a vector of one row's inputs, and returns a bit for each pair that it took out.
HWY_INLINE uint64_t StageVector(const uint8_t* bytes, Index count, int zero, const uint16_t* limits,
                                std::byte* staged, Index chunk_stride) {
  const auto signed_bytes = hn::BitCast(kI8, LoadUpTo(kU8, bytes, count) ^ hn::Set(kU8, 0x80));
  const auto inputs = hn::SaturatedSub(signed_bytes, hn::Set(kI8, static_cast<int8_t>(zero - 128)));
  const VI32 magnitudes = hn::BitCast(kI32, hn::Abs(inputs));
  const VI16 pairs = MultiplyBytePairs(hn::Set(kI32, 0x01010101), hn::BitCast(kI32, inputs));
  // An input of 127 or -128 may have saturated.
  const VU8 extreme = hn::SaturatedSub(hn::BitCast(kU8, magnitudes), hn::Set(kU8, 126));
  auto large = hn::Or(hn::BitCast(kU16, extreme) != hn::Zero(kU16),
                      hn::RebindMask(kU16, hn::Abs(pairs) > hn::Set(kI16, 128)));
  const VU16 squares =
      hn::IfThenZeroElse(large, hn::BitCast(kU16, MultiplyBytePairs(magnitudes, magnitudes)));
  const VU16 limit = hn::Load(kU16, limits);
  large = hn::Or(large, hn::And(Exceeds(SumOverGroups<true>(squares), limit),
                                Exceeds(squares, hn::ShiftRight<2>(limit))));

  HWY_ALIGN uint16_t kept[kVectorBytes / 2], starts[kVectorBytes / 2];
  hn::Store(hn::IfThenZeroElse(large, hn::BitCast(kU16, inputs)), kU16, kept);
  const VU16 sums = SumOverGroups<false>(hn::IfThenZeroElse(large, hn::BitCast(kU16, pairs)));
  hn::Store(hn::Zero(kU16) - hn::ShiftLeft<7>(sums), kU16, starts);
  CIRCLET_UNROLL for (Index i = 0; i < kVectorBytes; i += kChunk) {
    if (i >= count) break;
    std::memcpy(staged, kept + i / 2, kChunk);
    std::memcpy(staged + kChunk, starts + i / 2, kStagedBytes - kChunk);
    staged += chunk_stride;
  }
  uint32_t bits = 0;
  hn::StoreMaskBits(kU16, large, reinterpret_cast<uint8_t*>(&bits));
  return count >= kVectorBytes ? bits : bits & ((1u << count / 2) - 1);
}

// Returns how many pairs it took out, or -1 as soon as they are too many.
Index StageBytes(ShortSumBlock& block, const uint16_t* limits) {
  constexpr Index kRun = 2 * ShortSumBlock::kSpareLarge;  // The inputs that one mask covers.
  const Index depth = block.depth, chunk_stride = block.rows * kStagedBytes;
  LargePair* next = block.large;
  for (Index row = 0; row < block.rows; ++row) {
    const uint8_t* bytes = block.bytes + row * depth;
    const int zero = block.zero_points[row];
    uint32_t taken = 0;
    for (Index first = 0; first < depth; first += kRun) {
      uint64_t bits = 0;
      for (Index i = first; i < std::min(first + kRun, depth); i += kVectorBytes) {
        std::byte* staged = block.staged + i / kChunk * chunk_stride + row * kStagedBytes;
        bits |= StageVector(bytes + i, depth - i, zero, limits + i / 2, staged, chunk_stride)
                << (i - first) / 2;
      }
      for (; bits != 0; bits &= bits - 1) {
        const size_t i = first + 2 * std::countr_zero(bits);
        *next = {static_cast<int32_t>(i / 4 * kGroupBytes),
                 {static_cast<int16_t>(bytes[i] - zero), static_cast<int16_t>(bytes[i + 1] - zero)},
                 static_cast<uint16_t>(row * kGroupBytes),
                 static_cast<uint16_t>(i / 2 % 2)};
        taken += next->inputs[0] + next->inputs[1];
        ++next;
      }
      if (next - block.large > ShortSumBlock::MaxLarge(block.rows, depth)) return -1;
    }
    block.row_terms[row] = static_cast<int32_t>(0 - 128 * taken);
  }
  return next - block.large;
}

// Half a chunk of each row in turn. Each group is its even inputs and then its odd ones.
void StageWords(ShortSumBlock& block) {
  constexpr hn::FixedTag<int16_t, 8> kHalfChunk;
  HWY_ALIGN static constexpr uint8_t kOrder[16] = {0, 1, 4,  5,  2,  3,  6,  7,
                                                   8, 9, 12, 13, 10, 11, 14, 15};
  const auto order = hn::Load(hn::FixedTag<uint8_t, 16>(), kOrder);
  const Index rows = block.rows, depth = block.depth;
  for (Index row = 0; row < rows; ++row) {
    const auto zero = hn::Set(kHalfChunk, static_cast<int16_t>(block.zero_points[row]));
    const uint8_t* bytes = block.bytes + row * depth;
    int16_t* staged = reinterpret_cast<int16_t*>(block.staged) + row * 8;
    for (Index i = 0; i < depth; i += 8) {
      const auto words =
          hn::PromoteTo(kHalfChunk, hn::LoadU(hn::FixedTag<uint8_t, 8>(), bytes + i));
      hn::Store(hn::BitCast(kHalfChunk, hn::TableLookupBytes(words - zero, order)), kHalfChunk,
                staged + i * rows);
    }
    block.row_terms[row] = 0;
  }
}

void Stage(ShortSumBlock& block, const uint16_t* limits) {
  block.large_count = StageBytes(block, limits);
  if (block.large_count < 0) StageWords(block);
}

HWY_INLINE void AddTo(int32_t* sums, int vector, VI32 products) {
  hn::Store(products + hn::Load(kI32, sums + vector * kLanes), kI32, sums + vector * kLanes);
}

HWY_INLINE void PrefetchGroup(const uint8_t* weights) {
  CIRCLET_UNROLL for (uintptr_t line = 0; line < kGroupBytes; line += 64) {
    PrefetchAhead<4 * kGroups * kGroupBytes>(weights + line);
  }
}

// A chunk's weights stay in registers while all rows pass, and the sums are in L1.
HWY_NOINLINE void MultiplyBytes(const ShortSumBlock& block, const uint8_t* panel) {
  const std::byte* staged = block.staged;
  int32_t *const first = block.sums, *const end = first + block.rows * kPanelLanes;
  VI16 ones = hn::Set(kI16, 1);
  KeepInRegister(ones);
  const Index chunks = block.depth / kChunk;
  for (Index chunk = 0; chunk < chunks; ++chunk) {
    VI32 weights[kGroups][kVectors];
    CIRCLET_UNROLL for (int g = 0; g < kGroups; ++g, panel += kGroupBytes) {
      PrefetchGroup(panel);
      CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) weights[g][v] = LoadGroup(panel, v);
    }
#pragma GCC unroll 2
    for (int32_t* sums = first; sums != end; sums += kPanelLanes, staged += kStagedBytes) {
      VI16 words[kVectors];
      CIRCLET_UNROLL for (VI16& word : words) word =
          hn::BitCast(kI16, BroadcastLane(staged + kChunk));
      CIRCLET_UNROLL for (int g = 0; g < kGroups; ++g) {
        const VI32 inputs = BroadcastLane(staged + 4 * g);
        CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
          words[v] += MultiplyBytePairs(weights[g][v], inputs);
          KeepInRegister(words[v]);
        }
      }
      CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v)
          AddTo(sums, v, MultiplyPairs(words[v], ones));
    }
  }
}

HWY_NOINLINE void MultiplyLarge(const ShortSumBlock& block, const uint8_t* panel) {
  // Turn the first or the second pair of each lane into words.
  HWY_ALIGN static constexpr uint32_t kWiden[2][4] = {
      {0x80018000, 0x80058004, 0x80098008, 0x800D800C},
      {0x80038002, 0x80078006, 0x800B800A, 0x800F800E}};
  auto* const all_sums = reinterpret_cast<std::byte*>(block.sums);
  for (const LargePair *pair = block.large, *end = pair + block.large_count; pair != end; ++pair) {
    const VI32 widen = hn::BitCast(kI32, hn::LoadDup128(kU32, kWiden[pair->second]));
    const VI16 inputs = hn::BitCast(kI16, BroadcastLane(pair->inputs));
    const uint8_t* group = panel + pair->weights;
    auto* sums = reinterpret_cast<int32_t*>(all_sums + pair->sums);
    CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
      const VI16 weights = hn::BitCast(kI16, hn::TableLookupBytesOr0(LoadGroup(group, v), widen));
      AddTo(sums, v, MultiplyPairs(weights, inputs));
    }
  }
}

HWY_NOINLINE void MultiplyWords(const ShortSumBlock& block, const uint8_t* panel) {
  const std::byte* staged = block.staged;
  int32_t *const first = block.sums, *const end = first + block.rows * kPanelLanes;
  for (Index halves = block.depth / (kChunk / 2); halves > 0; --halves) {
    VI32 weights[kGroups][kVectors];
    CIRCLET_UNROLL for (int g = 0; g < kGroups; g += 2, panel += kGroupBytes) {
      PrefetchGroup(panel);
      CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
        const VI16 group = hn::BitCast(kI16, LoadGroup(panel, v)) ^ Pair(0x8080, 0x8080);
        weights[g][v] = hn::BitCast(kI32, hn::ShiftRight<8>(hn::ShiftLeft<8>(group)));
        weights[g + 1][v] = hn::BitCast(kI32, hn::ShiftRight<8>(group));
      }
    }
#pragma GCC unroll 2
    for (int32_t* sums = first; sums != end; sums += kPanelLanes, staged += kChunk) {
      VI32 totals[kVectors];
      CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) totals[v] =
          hn::Load(kI32, sums + v * kLanes);
      CIRCLET_UNROLL for (int i = 0; i < kGroups * kVectors; ++i) {
        const int g = i / kVectors, v = i % kVectors;
        totals[v] = Dot<2>(totals[v], BroadcastLane(staged + 4 * g), weights[g][v]);
      }
      CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v)
          hn::Store(totals[v], kI32, sums + v * kLanes);
    }
  }
}

void Multiply(const ShortSumBlock& block, const uint8_t* panel) {
  int32_t* const sums = block.sums;
  for (Index row = 0, rows = block.rows; row < rows; ++row) {
    const VI32 term = hn::Set(kI32, block.row_terms[row]);
    CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v)
        hn::Store(term, kI32, sums + row * kPanelLanes + v * kLanes);
  }
  if (block.large_count < 0) {
    MultiplyWords(block, panel);
  } else {
    MultiplyBytes(block, panel);
    MultiplyLarge(block, panel);
  }
}

constexpr hybrid::ShortSumKernels kKernels = {FinishPanel, Stage, Multiply};

#else

constexpr hybrid::ShortSumKernels kKernels = {};

#endif

CIRCLET_SIMD_END
CIRCLET_EXPORT_KERNELS(hybrid::ShortSumKernels, kKernels)
