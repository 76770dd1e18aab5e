#include "backends/cpu/gemm/short_sum_product.h"

#include <algorithm>

#include "backends/cpu/kernels/copy.h"
#include "backends/cpu/machine/dispatch.h"
#include "base/work_meter.h"

namespace circlet::cpu::hybrid {

bool ShortSumProduct::Suits(const FilterKey& key) {
  // With fewer columns, checking the inputs costs what it saves. Offsets in a panel have 32 bits.
  constexpr Index kLeastColumns = 48, kMaxDepth = 1 << 20;
  return DotLayoutOf(static_cast<Isa>(key.isa)).group == 2 && key.bits == 8 && !key.input_major &&
         key.groups == 1 && key.y_phases.size == 0 && key.channels % kChunk == 0 &&
         key.channels <= kMaxDepth && key.columns >= kLeastColumns;
}

ShortSumProduct::ShortSumProduct(const FilterKey& key)
    : isa_(static_cast<Isa>(key.isa)),
      depth_(key.channels),
      columns_(key.columns),
      width_(kShortSumVectors * DotLayoutOf(isa_).lanes) {}

// The panels are followed by a 16-bit limit for each pair of inputs.
uint64_t ShortSumProduct::packed_bytes() const {
  return PanelBytes() + RoundUp(depth_, kAlignment);
}

uint64_t ShortSumProduct::ScratchBytes(Index rows) const {
  const Index large = ShortSumBlock::MaxLarge(rows, depth_) + ShortSumBlock::kSpareLarge;
  return LargeOffset(rows) + large * sizeof(LargePair);
}

void ShortSumProduct::Pack(const Operand& weights, std::byte* packed) const {
  const AlignedArray<int32_t> norms(2 * depth_ / kChunk);
  for (Index first = 0; first < columns_; first += width_) {
    std::byte* panel = packed + first * depth_;
    const general::Plane groups = {
        4, {depth_ / 4, 4, 4 * width_}, {std::min(width_, columns_ - first), depth_, 4}};
    SimdKernels<general::CopyKernels>(isa_).copy(groups, weights.data.data() + first * depth_,
                                                 panel);
    SimdKernels<ShortSumKernels>(isa_).finish_panel(reinterpret_cast<uint8_t*>(panel), depth_,
                                                    norms.data());
  }
  auto* limits = reinterpret_cast<uint16_t*>(packed + PanelBytes());
  for (Index pair = 0; pair < depth_ / 2; ++pair) {
    const int32_t norm = std::max(norms[pair / (kChunk / 2) * 2 + pair % 2], 1);
    // The inputs' sum of squares saturates at UINT16_MAX, which must count as too much.
    limits[pair] = std::min(INT16_MAX * INT16_MAX / norm, UINT16_MAX - 1);
  }
}

void ShortSumProduct::Run(const uint8_t* bytes, const int32_t* zero_points, Index rows,
                          const std::byte* packed, Interval all, std::byte* scratch,
                          StoreSums store) const {
  const ShortSumKernels& kernels = SimdKernels<ShortSumKernels>(isa_);
  ShortSumBlock block = {.bytes = bytes,
                         .zero_points = zero_points,
                         .rows = rows,
                         .depth = depth_,
                         .staged = scratch + SumBytes(rows),
                         .large = reinterpret_cast<LargePair*>(scratch + LargeOffset(rows)),
                         .sums = reinterpret_cast<int32_t*>(scratch)};
  kernels.stage(block, reinterpret_cast<const uint16_t*>(packed + PanelBytes()));
  for (Index first = all.begin; first < all.end; first += width_) {
    CountWork(rows * depth_ * width_);
    kernels.multiply(block, reinterpret_cast<const uint8_t*>(packed) + first * depth_);
    const Index columns = std::min(width_, columns_ - first),
                stride = RoundUp(columns, width_ / kShortSumVectors);
    // A tile's rows are no longer than its columns need.
    for (Index row = 1; stride != width_ && row < rows; ++row)
      std::copy_n(block.sums + row * width_, stride, block.sums + row * stride);
    store({block.sums, 0, static_cast<int>(rows), static_cast<int>(first),
           static_cast<int>(columns)});
  }
}

}  // namespace circlet::cpu::hybrid
