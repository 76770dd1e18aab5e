// An 8-bit depthwise convolution on the dot-product instructions.
//
// Input rows are first interleaved, so that a 32-bit lane holds one channel of DotLayout::group
// consecutive rows; such a "band" starts at every second row. One dot product then covers a column
// of the window. A window that starts on an odd row uses the same bands with its weights moved
// down by one, so there are two sets of weights.
//
// On Arm, where dot products are missing or would not repay the interleaving, the convolution is
// direct: a band is a plain copy of one row, or the row itself if it needs no padding.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "backends/cpu/gemm/channel_constants.h"
#include "backends/cpu/kernels/int8_depthwise.h"
#include "backends/cpu/layers/byte_stage.h"

namespace circlet::cpu {

// All that the packing of the weights takes from the sizes of the images.
struct DepthwiseLayout {
  DepthwiseLayout(Isa isa, const ImageWindow& window);

  Index band_step() const { return direct ? 1 : 2; }  // In rows.
  Index lane_bytes() const { return direct ? 1 : 4; }
  uint64_t Key() const { return (merging * 2 + (sets - 1)) * 2 + direct; }

  bool direct;
  DotLayout dot;
  // How many adjacent output pixels to treat as one, so that their channels fill whole vectors.
  Index merging = 1;
  Index sets;  // Of weights.
};

struct DepthwiseWeights {
  // `data` has the shape [y taps, x taps, channels].
  DepthwiseWeights(const DepthwiseLayout& layout, const ImageWindow& window, const uint8_t* data,
                   ByteFormat format, const LayerArithmetic& arithmetic);

  struct Tap {
    Index band;
    Index column;
  };
  struct Set {
    std::vector<Tap> taps;
    AlignedArray<int32_t> lanes;  // As DepthwisePass::weights.
  };

  ByteFormat input;
  ChannelConstants constants;
  std::array<Set, 2> sets;  // For windows that start on an even and on an odd row.
};

class ByteDepthwiseStage final : public ByteStage {
 public:
  // `weights` must outlive the stage. The output is dense.
  ByteDepthwiseStage(Isa isa, const Geometry& geometry, const DepthwiseWeights& weights,
                     const ByteTail& tail);

 private:
  const Image& Compute(const StageCall& call, const Tile& tile) const override;
  Index Bands(Index output_rows) const;
  void ListSites();
  void PadSides(uint8_t* bands, Index count) const;
  void Interleave(const StageCall& call, Interval rows, Interval channels) const;
  void Convolve(const StageCall& call, Interval rows, Interval channels) const;

  ImageWindow window_;
  DepthwiseLayout layout_;
  const DepthwiseLoops& kernels_;
  const DepthwiseWeights& weights_;
  Index block_channels_;
  bool in_place_;  // Whether the bands are the rows of the input.
  Index pixel_lanes_;
  Index band_lanes_;
  Index tile_rows_;
  AlignedArray<uint8_t> padding_row_;
  std::array<std::vector<int32_t>, 2> tap_offsets_;
  std::array<AlignedArray<DepthwiseSite>, 2> sites_;
};

}  // namespace circlet::cpu
