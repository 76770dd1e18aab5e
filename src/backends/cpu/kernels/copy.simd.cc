#include "backends/cpu/kernels/copy.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "backends/cpu/simd/loops.h"

CIRCLET_SIMD_BEGIN

using general::CopyLoop;
using general::Plane;

// The columns that are finished for all rows before the next begin. Each may lie on a cache line of
// its own, which must stay in L1 until the following rows have used it.
constexpr Index kStrip = 64;

// Moves `size` bytes, for kPiece <= size <= 2 * kPiece. With a kPiece of 0, any number.
template <Index kPiece, bool kExact>
HWY_INLINE void MoveItem(const std::byte* from, std::byte* to, Index size) {
  std::memcpy(to, from, kPiece == 0 ? size : kPiece);
  if constexpr (!kExact) std::memcpy(to + size - kPiece, from + size - kPiece, kPiece);
}

template <Index kPiece, bool kExact>
HWY_NOINLINE void MoveItems(const Plane& plane, const std::byte* source, std::byte* target) {
  const auto [size, rows, cols] = plane;
  const bool scattered = std::max(cols.source, cols.target) > 2 * size;
  const Index strip = scattered && rows.count > 1 ? kStrip : cols.count;
  for (Index first = 0; first < cols.count; first += strip) {
    const Index count = std::min(strip, cols.count - first);
    for (Index row = 0; row < rows.count; ++row) {
      const std::byte* from = source + row * rows.source + first * cols.source;
      std::byte* to = target + row * rows.target + first * cols.target;
#pragma GCC unroll 4
      for (Index i = 0; i < count; ++i) {
        MoveItem<kPiece, kExact>(from + i * cols.source, to + i * cols.target, size);
      }
    }
  }
}

// Each row repeats one item, and is at least a vector long.
template <typename T>
HWY_NOINLINE void FillRows(const Plane& plane, const std::byte* source, std::byte* target) {
  const hn::FixedTag<T, kVectorBytes / sizeof(T)> d;
  const hn::FixedTag<uint8_t, kVectorBytes> bytes;
  const CopyLoop rows = plane.rows;
  const Index last = plane.cols.count * sizeof(T) - kVectorBytes;
  for (Index row = 0; row < rows.count; ++row) {
    T item;
    std::memcpy(&item, source + row * rows.source, sizeof(T));
    const auto items = hn::BitCast(bytes, hn::Set(d, item));
    auto* to = reinterpret_cast<uint8_t*>(target + row * rows.target);
    for (Index i = 0; i < last; i += kVectorBytes) hn::StoreU(items, bytes, to + i);
    hn::StoreU(items, bytes, to + last);
  }
}

// Transposes a square whose sides are 16 bytes. Each round of interleaving moves one bit of the
// row number into the column number.
template <typename T>
HWY_INLINE void TransposeTile(const std::byte* from, Index from_stride, std::byte* to,
                              Index to_stride) {
  constexpr int kSide = 16 / sizeof(T);
  const hn::FixedTag<T, kSide> d;
  const hn::FixedTag<uint8_t, 16> bytes;
  hn::Vec<decltype(d)> v[kSide], next[kSide];
  CIRCLET_UNROLL for (int i = 0; i < kSide; ++i) {
    v[i] =
        hn::BitCast(d, hn::LoadU(bytes, reinterpret_cast<const uint8_t*>(from + i * from_stride)));
  }
  constexpr int kRounds = std::countr_zero(unsigned{kSide});
  CIRCLET_UNROLL for (int round = 0; round < kRounds; ++round) {
    CIRCLET_UNROLL for (int i = 0; i < kSide / 2; ++i) {
      next[2 * i] = hn::InterleaveLower(d, v[i], v[i + kSide / 2]);
      next[2 * i + 1] = hn::InterleaveUpper(d, v[i], v[i + kSide / 2]);
    }
    CIRCLET_UNROLL for (int i = 0; i < kSide; ++i) v[i] = next[i];
  }
  CIRCLET_UNROLL for (int i = 0; i < kSide; ++i) {
    hn::StoreU(hn::BitCast(bytes, v[i]), bytes, reinterpret_cast<uint8_t*>(to + i * to_stride));
  }
}

// The rows are neighbours in the source and the columns in the target. The last tiles overlap.
template <typename T>
HWY_NOINLINE void TransposeTiles(const Plane& plane, const std::byte* source, std::byte* target) {
  constexpr Index kSize = sizeof(T), kSide = 16 / kSize;
  constexpr Index kLineItems = 64 / kSize;
  const auto [size, rows, cols] = plane;
  for (Index first = 0; first < cols.count; first += kLineItems) {
    const Index end = std::min(first + kLineItems, cols.count);
    for (Index r = 0; r < rows.count; r += kSide) {
      const Index row = std::min(r, rows.count - kSide);
      for (Index c = first; c < end; c += kSide) {
        const Index col = std::min(c, cols.count - kSide);
        TransposeTile<T>(source + row * kSize + col * cols.source, cols.source,
                         target + row * rows.target + col * kSize, rows.target);
      }
    }
  }
}

// A transpose with two columns, as in a shuffle of channels, or three, as of a picture's planes.
// They are at least 16 bytes long.
template <typename T>
HWY_NOINLINE void ZipColumns(const Plane& plane, const std::byte* source, std::byte* target) {
  const hn::FixedTag<T, 16 / sizeof(T)> d;
  const hn::FixedTag<uint8_t, 16> bytes;
  const CopyLoop cols = plane.cols;
  CoverChannels<16>(plane.rows.count * sizeof(T), [&](Index i, Index) CIRCLET_INLINE_LAMBDA {
    const auto column = [&](Index c) CIRCLET_INLINE_LAMBDA {
      return hn::BitCast(
          d, hn::LoadU(bytes, reinterpret_cast<const uint8_t*>(source) + c * cols.source + i));
    };
    if (cols.count == 2) {
      hn::StoreInterleaved2(column(0), column(1), d, reinterpret_cast<T*>(target + 2 * i));
    } else {
      hn::StoreInterleaved3(column(0), column(1), column(2), d,
                            reinterpret_cast<T*>(target + 3 * i));
    }
  });
}

template <typename T>
void CopyScalars(const Plane& plane, const std::byte* source, std::byte* target) {
  constexpr Index kSize = sizeof(T);
  const auto& [size, rows, cols] = plane;
  if (cols.target == kSize && cols.source == 0 && cols.count * kSize >= kVectorBytes) {
    return FillRows<T>(plane, source, target);
  }
  if (cols.target == kSize && rows.source == kSize &&
      std::min(rows.count, cols.count) * kSize >= 16) {
    return TransposeTiles<T>(plane, source, target);
  }
  if (cols.target == kSize && rows.source == kSize && (cols.count == 2 || cols.count == 3) &&
      rows.target == cols.count * kSize && rows.count * kSize >= 16) {
    return ZipColumns<T>(plane, source, target);
  }
  constexpr Index kShortLoop = 8;
  if (cols.count < kShortLoop && rows.count > cols.count) {
    return MoveItems<kSize, true>({size, cols, rows}, source, target);
  }
  MoveItems<kSize, true>(plane, source, target);
}

void Copy(const Plane& plane, const std::byte* source, std::byte* target) {
  const Index size = plane.size;
  if (size == 1) return CopyScalars<uint8_t>(plane, source, target);
  if (size == 2) return CopyScalars<uint16_t>(plane, source, target);
  if (size == 4) return CopyScalars<uint32_t>(plane, source, target);
  if (size == 8) return CopyScalars<uint64_t>(plane, source, target);
  if (size < 4) return MoveItems<2, false>(plane, source, target);
  if (size < 8) return MoveItems<4, false>(plane, source, target);
  if (size <= 16) return MoveItems<8, false>(plane, source, target);
  if (size <= 32) return MoveItems<16, false>(plane, source, target);
  if (size <= 64) return MoveItems<32, false>(plane, source, target);
  if (size <= 128) return MoveItems<64, false>(plane, source, target);
  MoveItems<0, true>(plane, source, target);
}

template <Index kPiece, bool kExact>
void PickItems(const std::byte* source, const int32_t* picks, CopyLoop loop, Index size,
               std::byte* target) {
  for (Index i = 0; i < loop.count; ++i) {
    MoveItem<kPiece, kExact>(source + picks[i] * loop.source, target + i * loop.target, size);
  }
}

void Pick(const std::byte* source, const int32_t* picks, CopyLoop loop, Index size,
          std::byte* target) {
  const auto kernel = size == 1     ? PickItems<1, true>
                      : size <= 4   ? PickItems<2, false>
                      : size <= 8   ? PickItems<4, false>
                      : size <= 16  ? PickItems<8, false>
                      : size <= 32  ? PickItems<16, false>
                      : size <= 64  ? PickItems<32, false>
                      : size <= 128 ? PickItems<64, false>
                                    : PickItems<0, true>;
  kernel(source, picks, loop, size, target);
}

constexpr general::CopyKernels kKernels = {.copy = Copy, .pick = Pick};

CIRCLET_SIMD_END
CIRCLET_EXPORT_KERNELS(general::CopyKernels, kKernels)
