// Packs a matrix whose rows are in blocks, GGML's or TFLite's, into the panels of kernels/blocks.h.
#pragma once

#include <optional>

#include "backend_api/weight_store.h"
#include "backends/cpu/kernels/blocks.h"

namespace circlet::cpu {

// For the weight store. Its one source is the matrix [columns, depth].
struct BlockPacking {
  static constexpr std::string_view kName = "block_panels";
  static constexpr int kVersion = 1;
  Index format_index;  // Into kBlockFormats.
  Index columns;
  Index depth;

  // None unless `weights` are a constant in a format that has kernels.
  static std::optional<BlockPacking> Of(const Operand& weights);

  BlockPanel panel() const { return {kBlockFormats[format_index]}; }
  Index panels() const { return DivideUp(columns, BlockPanel::kColumns); }
  Index units() const { return depth / BlockPanel::kUnit; }
  Index panel_bytes() const { return panel().bytes(units()); }
  uint64_t bytes() const { return panels() * panel_bytes(); }
  void Fill(PackingSources sources, std::byte* packed) const;
  // The `depth` real values of one column.
  void Decode(const std::byte* packed, Index column, float* values) const;
};

}  // namespace circlet::cpu
