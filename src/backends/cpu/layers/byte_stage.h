// What the stages of 8-bit layers share: the element-wise work that follows them, and how they are
// split among threads. Their input is dense, and its rows never wrap.
#pragma once

#include <optional>

#include "backends/cpu/kernels/byte_table.h"
#include "backends/cpu/layers/stage.h"
#include "ops/math/quantized_unary.h"

namespace circlet::cpu {

// Work on a stage's output, done in place while that is in the cache. Each part is optional, and
// rounds as its own operators do.
struct ByteTail {
  std::optional<ByteTable> first_table = {};
  // An operator of int8_binary.h, with the call's addend, or else with its scale.
  PointwiseKernels::Binary binary = nullptr;
  BinaryConstants constants = {};
  int other = 1;  // Which of the binary's operands that is.
  std::optional<ByteTable> last_table = {};

  bool empty() const { return !first_table && binary == nullptr; }
  // Makes it invert the top bit of its results.
  void Flip();
};

class ByteStage : public Stage {
 public:
  Index Divide(Index parts) final;
  void Run(const StageCall& call) const final;

 protected:
  // Some channels of some rows of the output.
  struct Tile {
    Interval rows;
    Interval channels;
    // Whether the last use of the scratch memory was for other channels of the same rows.
    bool same_rows = false;
  };

  // Tiles start at multiples of `block_channels`.
  ByteStage(Isa isa, const Geometry& geometry, const ByteTail& tail, Index block_channels);

  // Returns the image that holds the tile, which is the output unless there was nothing to do.
  virtual const Image& Compute(const StageCall& call, const Tile& tile) const = 0;
  // Whether the stage treats all pixels alike, and now takes an image of one pixel a row.
  virtual bool Flatten() { return false; }

  Geometry Flat() const;
  double TailCycles() const;  // For one image.

 private:
  Index blocks() const { return DivideUp(geometry_.output.channels, block_channels_); }
  void LookUp(const ByteTable& table, const Image& from, const Image& to, const Tile& tile) const;
  void Combine(const Image& from, const StageCall& call, const Tile& tile) const;

  const TableKernels& tables_;
  const ByteTail tail_;
  const Index block_channels_;
  const Index lanes_;
  bool flat_ = false;
  Split split_;
  bool pieces_by_blocks_ = false;  // Otherwise by rows.
};

// Only a tail, which is not empty.
StagePtr MakeByteMapStage(Isa isa, const Extent& extent, const ByteTail& tail);

}  // namespace circlet::cpu
