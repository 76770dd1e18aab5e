// An 8-bit depthwise convolution on the dot-product instructions.
//
// Input rows are first interleaved, so that a 32-bit lane holds one channel of DotLayout::group
// consecutive rows; such a "band" starts at every second row. One dot product then covers a column
// of the window. A window that starts on an odd row uses the same bands with its weights moved
// down by one, so there are two sets of weights.
#pragma once

#include <array>
#include <vector>

#include "backends/cpu/gemm/channel_constants.h"
#include "backends/cpu/kernels/int8_depthwise.h"
#include "backends/cpu/layers/byte_stage.h"

namespace circlet::cpu {

// How many adjacent output pixels to treat as one, so that their channels fill whole vectors.
Index DepthwiseMerging(Isa isa, const ImageWindow& window);

struct DepthwiseWeights {
  // `data` has the shape [y taps, x taps, channels]. Of the window's sizes, only
  // DepthwiseMerging matters.
  DepthwiseWeights(Isa isa, const ImageWindow& window, const uint8_t* data, ByteFormat format,
                   const LayerArithmetic& arithmetic);

  struct Tap {
    Index band;
    Index column;
  };
  struct Set {
    std::vector<Tap> taps;
    AlignedArray<int32_t> lanes;  // As DepthwisePass::weights.
  };

  Index merging;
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
  void PadSides(int32_t* bands, Index count) const;
  void Interleave(const StageCall& call, Interval rows, Interval channels) const;
  void Convolve(const StageCall& call, Interval rows, Interval channels) const;

  const DepthwiseKernels& kernels_;
  DotLayout layout_;
  ImageWindow window_;
  const DepthwiseWeights& weights_;
  Index block_channels_;
  Index band_lanes_;
  Index tile_rows_;
  AlignedArray<uint8_t> padding_row_;
  std::array<std::vector<int32_t>, 2> tap_offsets_;
  std::array<AlignedArray<DepthwiseSite>, 2> sites_;
};

}  // namespace circlet::cpu
