// A layer that makes any rows of its output image from the matching rows of its input. A chain
// (chain.h) runs several of them over strips, and splits them among threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "backends/cpu/gemm/image.h"

namespace circlet::cpu {

struct LayerCall {
  InputRows input;
  uint8_t* output;  // The first of `rows`.
  Interval rows;
  Interval blocks;  // Of LayerPlan::block_channels output channels each.
  std::byte* scratch;
  // Whether the last use of `scratch` was this layer's call for other blocks of the same rows.
  bool same_rows = false;
};

// What a chain needs to know of a layer.
struct LayerPlan {
  Slide y;
  Index input_row_bytes;
  Index output_width;
  Index output_channels;
  Index block_channels;
  size_t weight_bytes;
  size_t scratch_bytes;
  double row_cycles;  // A rough cost of one output row.

  Index output_row_bytes() const { return output_width * output_channels; }
  Index blocks() const { return DivideUp(output_channels, block_channels); }
};

class RowLayer {
 public:
  virtual ~RowLayer() = default;
  virtual LayerPlan plan() const = 0;
  virtual void Run(const LayerCall& call) const = 0;
  // If the layer treats all pixels alike, the same for a batch as one image of one pixel a row.
  virtual std::unique_ptr<RowLayer> Flattened(Index /*batches*/) const { return nullptr; }
};

}  // namespace circlet::cpu
