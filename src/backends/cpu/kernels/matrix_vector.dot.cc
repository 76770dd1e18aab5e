#include "backends/cpu/kernels/matrix_vector.h"

#include <algorithm>

#include "backends/cpu/kernels/column_streams.h"
#include "backends/cpu/simd/registers.h"

CIRCLET_SIMD_BEGIN

// The loop over integer weights. For each vector of a column, Format::Add takes it and the row's
// part for it into Format::Totals. The row ends in zeros, so a column's last vector may reach into
// the next column.
template <typename Format>
HWY_INLINE void SumIntegers(const VectorProduct& product, void* sums) {
  const Index bytes = product.depth * Format::kBits / 8;
  const auto* row = static_cast<const int16_t*>(product.row);
  const std::byte* const first = product.weights;
  const std::byte* const end = first + product.columns.end * bytes;
  const typename Format::Totals start = Format::Start(row, bytes);
  const auto add_columns = [&](const Index* columns, VI32* results) CIRCLET_INLINE_LAMBDA {
    const std::byte* weights[kStreams];
    typename Format::Totals totals[kStreams];
    CIRCLET_UNROLL for (int s = 0; s < kStreams; ++s) {
      weights[s] = first + columns[s] * bytes;
      totals[s] = start;
    }
    const auto add = [&](int s, Index at, Index count) CIRCLET_INLINE_LAMBDA {
      const VU8 packed = LoadUpTo(kU8, reinterpret_cast<const uint8_t*>(weights[s] + at), count);
      Format::Add(totals[s], packed, row + at * (8 / Format::kBits));
    };
    Index at = 0;
    for (; at + kLine <= bytes; at += kLine) {
      CIRCLET_UNROLL for (int s = 0; s < kStreams; ++s) PrefetchAhead<1024>(weights[s] + at);
      CIRCLET_UNROLL for (Index v = 0; v < kLine; v += kVectorBytes) {
        CIRCLET_UNROLL for (int s = 0; s < kStreams; ++s) add(s, at + v, kVectorBytes);
      }
    }
    for (; at < bytes; at += kVectorBytes) {
      CIRCLET_UNROLL for (int s = 0; s < kStreams; ++s) add(s, at, end - weights[s] - at);
    }
    CIRCLET_UNROLL for (int s = 0; s < kStreams; ++s) results[s] = Format::Join(totals[s]);
  };
  SumColumns<int32_t>(product.columns, sums, add_columns);
}

template <typename Format>
void MultiplyIntegers(const VectorProduct& product) {
  SumIntegers<Format>(product,
                      product.sums != nullptr ? static_cast<void*>(product.sums) : product.output);
  if (product.sums != nullptr) return;
  FinishColumns(product, [&](VF32 sums, Index column, size_t count) CIRCLET_INLINE_LAMBDA {
    const VF32 scales = product.scale_step == 0 ? Splat(*product.scales)
                                                : LoadUpTo(kF32, product.scales + column, count);
    return hn::ConvertTo(kF32, hn::BitCast(kI32, sums)) * (Splat(product.row_scale) * scales);
  });
}

constexpr Index kWords = kVectorBytes / 2;

// A vector of weights is taken as words, and each field of those in turn is multiplied by a vector
// of the row. That needs only shifts, which are faster than shuffles.
//
// Nibbles are not even isolated: each is multiplied together with those above it, and the row
// makes up for that in its values for the next field. For this the lower three are made unsigned.
template <int kFieldBits>
struct Fields {
  using Totals = VI32;
  static constexpr int kBits = kFieldBits;
  static constexpr int kCount = 16 / kBits;

  static void Prepare(const uint8_t* bytes, Index depth, ByteFormat format, int16_t* row) {
    constexpr Index kStep = kCount * kWords;
    constexpr hn::Half<decltype(kU8)> kHalf;
    const auto flip = hn::Set(kHalf, format.is_signed ? 0x80 : 0);
    const int zero = (format.is_signed ? format.Flipped() : format).zero_point;
    for (Index first = 0; first < depth; first += kStep, row += kStep) {
      VI16 words[kCount];
      CIRCLET_UNROLL for (int v = 0; v < kCount; ++v) {
        const Index at = std::min(first + v * kWords, depth), count = std::min(depth - at, kWords);
        const VI16 stored = hn::PromoteTo(kI16, LoadUpTo(kHalf, bytes + at, count) ^ flip);
        words[v] = hn::IfThenElseZero(hn::FirstN(kI16, count),
                                      stored - hn::Set(kI16, static_cast<int16_t>(zero)));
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
      CIRCLET_UNROLL for (int v = kCount - 1; v > 0; --v) {
        if (kBits == 4) words[v] -= hn::ShiftLeft<4>(words[v - 1]);
      }
      CIRCLET_UNROLL for (int v = 0; v < kCount; ++v) hn::StoreU(words[v], kI16, row + v * kWords);
    }
  }

  static HWY_INLINE VI32 Dot(VI16 weights, const int16_t* row) {
    const auto times = [&](VI16 field, int index) CIRCLET_INLINE_LAMBDA {
      return MultiplyPairs(field, hn::Load(kI16, row + index * kWords));
    };
    if constexpr (kBits == 8) {
      return times(hn::ShiftRight<8>(hn::ShiftLeft<8>(weights)), 0) +
             times(hn::ShiftRight<8>(weights), 1);
    } else {
      const VI16 raised = weights ^ hn::Set(kI16, 0x0888);
      return (times(raised, 0) + times(hn::ShiftRight<4>(raised), 1)) +
             (times(hn::ShiftRight<8>(raised), 2) + times(hn::ShiftRight<12>(raised), 3));
    }
  }

  // Takes off what a column of zeros would give.
  static HWY_INLINE VI32 Start(const int16_t* row, Index bytes) {
    VI32 start = hn::Zero(kI32);
    for (Index at = 0; kBits == 4 && at < bytes; at += kVectorBytes) {
      start -= Dot(hn::Zero(kI16), row + at * kCount / 2);
    }
    return start;
  }

  static HWY_INLINE void Add(VI32& totals, VU8 weights, const int16_t* row) {
    totals += Dot(hn::BitCast(kI16, weights), row);
    KeepInRegister(totals);
  }

  static HWY_INLINE VI32 Join(VI32 totals) { return totals; }
};

// Each field of a byte of weights is made unsigned and multiplied by a vector of the row's signed
// bytes, for which even pmaddubsw is exact. A last vector of the row holds its zero point.
template <int kFieldBits>
struct SmallFields {
  struct Totals {
    HWY_INLINE Totals() : inputs(hn::Zero(kI32)), zeros(inputs) {}
    VI32 inputs, zeros;
  };
  static constexpr int kBits = kFieldBits;
  static constexpr int kCount = 8 / kBits;

  static void Prepare(const uint8_t* bytes, Index depth, ByteFormat format, int16_t* row) {
    constexpr Index kStep = kCount * kVectorBytes;
    const uint8_t flip = format.is_signed ? 0 : 0x80;
    auto* to = reinterpret_cast<uint8_t*>(row);
    for (Index first = 0; first < depth; first += kStep, to += 2 * kStep) {
      const Index count = std::min(depth - first, kStep);
      HWY_ALIGN uint8_t padded[kStep];
      const uint8_t* from = bytes + first;
      if (count < kStep) {
        std::fill(std::copy_n(from, count, padded), padded + kStep, flip);
        from = padded;
      }
      VU8 fields[4];
      if constexpr (kCount == 2) {
        hn::LoadInterleaved2(kU8, from, fields[0], fields[1]);
      } else {
        hn::LoadInterleaved4(kU8, from, fields[0], fields[1], fields[2], fields[3]);
      }
      CIRCLET_UNROLL for (int f = 0; f < kCount; ++f) {
        hn::Store(fields[f] ^ hn::Set(kU8, flip), kU8, to + f * kVectorBytes);
      }
      const VU8 zeros = hn::Set(kU8, static_cast<uint8_t>(format.zero_byte() ^ flip));
      hn::Store(hn::IfThenElseZero(hn::FirstN(kU8, count / kCount), zeros), kU8, to + kStep);
    }
  }

  static HWY_INLINE void Add(Totals& totals, VU8 weights, const int16_t* row) {
    const auto inputs = [&](int index) CIRCLET_INLINE_LAMBDA {
      return hn::BitCast(kI32, hn::Load(kI16, row + index * kWords));
    };
    VI32 raised = hn::BitCast(kI32, weights ^ hn::Set(kU8, kBits == 4 ? 0x88 : 0xAA));
    VI32 all = hn::Zero(kI32);
    CIRCLET_UNROLL for (int f = 0; f < kCount; ++f, raised = hn::ShiftRight<kBits>(raised)) {
      const VI32 field = raised & hn::Set(kI32, 0x01010101 * ((1 << kBits) - 1));
      totals.inputs = DotAcross(totals.inputs, field, inputs(f));
      all += field;
    }
    totals.zeros = DotAcross(totals.zeros, all, inputs(kCount));
  }

  static HWY_INLINE VI32 Join(const Totals& totals) { return totals.inputs - totals.zeros; }

  // Takes off what a column of zeros would give.
  static HWY_INLINE Totals Start(const int16_t* row, Index bytes) {
    Totals zero, start;
    for (Index at = 0; at < bytes; at += kVectorBytes) Add(zero, hn::Zero(kU8), row + at * kCount);
    start.zeros = Join(zero);
    return start;
  }
};

#if defined(CIRCLET_MULTIPLIES_WORDS)
using Bytes = Fields<8>;
using Nibbles = Fields<4>;
#else
using Nibbles = SmallFields<4>;

// Where bytes can be multiplied, the row is vectors of inputs and of their zero point in turn.
struct Bytes {
  struct Totals {
    HWY_INLINE Totals() : inputs(hn::Zero(kI32)), zeros(inputs) {}
    VI32 inputs, zeros;
  };
  static constexpr int kBits = 8;

  static void Prepare(const uint8_t* bytes, Index depth, ByteFormat format, int16_t* row) {
    const VU8 flip = hn::Set(kU8, DotLayoutOf(kTargetIsa).Flip(format.is_signed));
    auto* const to = reinterpret_cast<uint8_t*>(row);
    ForEachVector<kVectorBytes>(depth, [&](size_t i, size_t n) CIRCLET_INLINE_LAMBDA {
      const auto present = hn::FirstN(kU8, n);
      const VU8 inputs = LoadUpTo(kU8, bytes + i, n), zeros = hn::Set(kU8, format.zero_byte());
      hn::Store(hn::IfThenElseZero(present, inputs ^ flip), kU8, to + 2 * i);
      hn::Store(hn::IfThenElseZero(present, zeros ^ flip), kU8, to + 2 * i + kVectorBytes);
    });
  }

  static HWY_INLINE Totals Start(const int16_t* /*row*/, Index /*bytes*/) { return {}; }

  static HWY_INLINE void Add(Totals& totals, VU8 bytes, const int16_t* row) {
    const VI32 weights = hn::BitCast(kI32, bytes);
    totals.inputs = DotAcross(totals.inputs, hn::BitCast(kI32, hn::Load(kI16, row)), weights);
    totals.zeros =
        DotAcross(totals.zeros, hn::BitCast(kI32, hn::Load(kI16, row + kWords)), weights);
  }

  static HWY_INLINE VI32 Join(const Totals& totals) { return totals.inputs - totals.zeros; }
};
#endif

constexpr hybrid::VectorKernels kKernels = {
    .int8 = {Bytes::Prepare, MultiplyIntegers<Bytes>},
    .int4 = {Nibbles::Prepare, MultiplyIntegers<Nibbles>},
    .int2 = {SmallFields<2>::Prepare, MultiplyIntegers<SmallFields<2>>}};

CIRCLET_SIMD_END
CIRCLET_EXPORT_KERNELS(hybrid::VectorKernels, kKernels)
