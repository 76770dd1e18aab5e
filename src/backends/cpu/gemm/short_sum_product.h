// Packs for the loops of kernels/short_sum.h, and drives them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/gemm/grouped_filter.h"
#include "backends/cpu/kernels/short_sum.h"

namespace circlet::cpu::hybrid {

class ShortSumProduct {
 public:
  // Whether it is the fastest way to multiply the rows of a matrix by this filter.
  static bool Suits(const FilterKey& key);

  explicit ShortSumProduct(const FilterKey& key);

  Index panel_columns() const { return width_; }
  uint64_t packed_bytes() const;
  uint64_t ScratchBytes(Index rows) const;

  void Pack(const Operand& weights, std::byte* packed) const;
  // At most ShortSumBlock::kMaxRows dense rows of unsigned bytes. The sums are of the inputs less
  // their zero points.
  void Run(const uint8_t* bytes, const int32_t* zero_points, Index rows, const std::byte* packed,
           Interval columns, std::byte* scratch, StoreSums store) const;

 private:
  Index PanelBytes() const { return RoundUp(columns_, width_) * depth_; }
  Index LargeOffset(Index rows) const {
    return SumBytes(rows) + RoundUp(2 * rows * depth_, kAlignment);
  }
  Index SumBytes(Index rows) const { return RoundUp(rows * width_ * 4, kAlignment); }

  Isa isa_;
  Index depth_, columns_, width_;
};

}  // namespace circlet::cpu::hybrid
