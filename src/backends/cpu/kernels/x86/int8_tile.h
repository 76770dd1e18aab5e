// A tile of sums that lives in registers, and takes one segment of the product at a time.
#pragma once

#include "backends/cpu/kernels/int8_gemm.h"
#include "backends/cpu/kernels/intrinsics.h"

CIRCLET_SIMD_BEGIN

constexpr int kPanelVectors = DotLayoutOf(kTargetIsa).panel_vectors;

// What a kernel multiplies, and how its weights are stored.
enum class Operands { kBytes, kWords, kWordsAndByteWeights };

HWY_INLINE VI32 LoadWidened(const int8_t* weights, VI16 zero_point) {
  constexpr hn::FixedTag<int8_t, kVectorBytes / 2> kHalf;
  return hn::BitCast(kI32, hn::PromoteTo(kI16, hn::LoadU(kHalf, weights)) - zero_point);
}

// Where a tile has got to in a panel.
struct WeightCursor {
  const int8_t* weights;
  uintptr_t upcoming;
  VI16 zero_point;
};

template <Operands kOperands, int kRows, int kVectors>
class RegisterTile {
 public:
  static constexpr int kGroupSize = kOperands == Operands::kBytes ? 4 : 2;
  // With each group, a quarter of one of the next panel is fetched.
  static constexpr int kPrefetchBytes = kVectors * kLanes * kGroupSize / 4;

  HWY_INLINE RegisterTile(const int32_t* column_terms, const int32_t* row_terms) {
    CIRCLET_UNROLL for (int i = 0; i < kRows * kVectors; ++i) {
      sums_[i] = hn::LoadU(kI32, column_terms + i % kVectors * kLanes);
    }
    if (kOperands != Operands::kBytes || row_terms == nullptr) return;
    CIRCLET_UNROLL for (int i = 0; i < kRows * kVectors; ++i) {
      sums_[i] += hn::Set(kI32, row_terms[i / kVectors]);
    }
  }

  // Takes the bytes [at, end) of each row.
  HWY_INLINE void Add(const uint8_t* const* rows, ptrdiff_t at, ptrdiff_t end,
                      WeightCursor& cursor) {
    if constexpr (kRows == 1) {
      // A second set of sums hides the latency of the dot product.
      RegisterTile other;
      for (; at + 16 <= end; at += 16) {
        CIRCLET_UNROLL for (int i = 0; i < 4; ++i)(i % 2 ? other : *this)
            .AddGroup(rows, at + 4 * i, cursor);
      }
      CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) sums_[v] += other.sums_[v];
      if (at == end) return;
    }
    do {
      AddGroup(rows, at, cursor);
      at += 4;
      asm("" : "+r"(at));  // Otherwise GCC may give each row a pointer of its own to advance.
    } while (at != end);
  }

  HWY_INLINE void Store(int32_t* to) const {
    CIRCLET_UNROLL for (int i = 0; i < kRows * kVectors; ++i)
        hn::StoreU(sums_[i], kI32, to + i * kLanes);
  }

 private:
  HWY_INLINE RegisterTile() { CIRCLET_UNROLL for (VI32& sum : sums_) sum = hn::Zero(kI32); }

  HWY_INLINE void AddGroup(const uint8_t* const* rows, ptrdiff_t at, WeightCursor& cursor) {
    VI32 weights[kVectors];
    CIRCLET_UNROLL for (VI32& vector : weights) {
      if constexpr (kOperands == Operands::kWordsAndByteWeights) {
        vector = LoadWidened(cursor.weights, cursor.zero_point);
        cursor.weights += kVectorBytes / 2;
      } else {
        vector = hn::LoadU(kI32, reinterpret_cast<const int32_t*>(cursor.weights));
        cursor.weights += kVectorBytes;
      }
    }
    if constexpr (kRows >= 4 && kVectors == kPanelVectors) {
      __builtin_prefetch(reinterpret_cast<const void*>(cursor.upcoming), 0, 2);
      cursor.upcoming += kPrefetchBytes;
    }
    CIRCLET_UNROLL for (int r = 0; r < kRows; ++r) {
      const VI32 input = BroadcastLane(rows[r] + at);
      CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
        sums_[r * kVectors + v] = Dot<kGroupSize>(sums_[r * kVectors + v], input, weights[v]);
      }
    }
  }

  VI32 sums_[kRows * kVectors];
};

CIRCLET_SIMD_END
