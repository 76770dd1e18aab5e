// The 8-bit matrix product of an image's patches and a packed filter, on one thread.
//
// It works on a block of output rows at a time. The input under the block is first "staged":
// copied to scratch memory with its padding, in the sign and width that the dot product takes.
// That costs one pass over the input, and leaves the kernels without edge cases. The sums go to
// the caller a small tile at a time, while they are in L1.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "backends/cpu/gemm/packed_filter.h"
#include "backends/cpu/kernels/copy.h"
#include "backends/cpu/kernels/int8_gemm.h"
#include "base/function.h"

namespace circlet::cpu {

struct ConvolverCall {
  InputRows input;
  uint8_t padding = 0;  // The stored byte that surrounds the image.
  const int8_t* weights;
  // What each column's sums start from, padded to whole vectors. The inputs are multiplied as
  // DotLayout::Multiplicand gives them, and the weights with their zero point taken off.
  const int32_t* column_terms;
  Interval rows;  // Of the output image.
  Interval panels;
  std::byte* scratch;
  // Whether the last use of `scratch` was this convolver's call for other panels of the same rows.
  bool same_rows = false;
};

class Convolver {
 public:
  // A tile's rows count pixels from the first of ConvolverCall::rows.
  using Store = StoreSums;

  // `pixel_stride` is for input that has more channels than the window takes.
  Convolver(Isa isa, const ImageWindow& window, bool signed_input, const FilterShape& filter,
            Index pixel_stride = 0);

  const GemmKernels& kernels() const { return kernels_; }
  uint64_t scratch_bytes() const { return scratch_.bytes; }
  // A rough cost of one output pixel, for deciding how to split work.
  double PixelCycles() const;

  void Run(const ConvolverCall& call, Store store) const { Run(call, store, nullptr); }
  // Requantizes the sums, in registers where the micro-kernel can.
  void Run(const ConvolverCall& call, const ByteOutput& output) const;

 private:
  // Offsets of the parts of scratch memory, which starts with the staged rows.
  struct Scratch {
    uint64_t block, panel, gathered, row_terms, excesses, excess_runs, cursors, sums, bytes;
  };

  struct Block;

  void Run(const ConvolverCall& call, Store store, const ByteOutput* output) const;
  Index ChooseBlockRows() const;
  void ListOffsets();
  void ListTiles();
  Scratch LayOutScratch() const;
  Index StagedRows(Index output_rows) const;
  Index RowStep() const { return (StagedRows(2) - StagedRows(1)) * row_pitch_; }
  Index PixelStep() const;
  void Pad(uint8_t padding, uint8_t* to, Index bytes) const;
  void PadSides(const ConvolverCall& call, Index rows) const;
  void StageRows(const ConvolverCall& call, Interval rows) const;
  bool ReadsFields(int pixels) const;
  void ClipBlock(Block& block, Index output_rows, std::byte* scratch) const;
  Block PrepareBlock(const ConvolverCall& call, Interval rows) const;
  void Multiply(const PanelProduct& product, int32_t* sums) const;
  void MultiplyPanel(const ConvolverCall& call, const Block& block, Index panel, Store store,
                     const ByteOutput* output) const;
  void MultiplyPixel(const ConvolverCall& call, const Block& block, Store store) const;
  void MultiplyOnTiles(const ConvolverCall& call, const Block& block, Interval panels,
                       Store store) const;
  WeightPanel PreparePanel(const ConvolverCall& call, Index panel, int pixels) const;

  const GemmKernels& kernels_;
  const Int8Loops& loops_;
  decltype(general::CopyKernels::copy) copy_;
  ImageWindow window_;
  FilterShape filter_;
  Index pixel_stride_;
  uint8_t flip_;
  bool stages_;      // Otherwise the kernels read the input where it is.
  Index row_pitch_;  // Bytes between the rows that the kernels read.
  Index block_rows_;
  AlignedArray<int32_t> row_offsets_;
  AlignedArray<int32_t> segment_offsets_;
  std::vector<InputTile> tiles_;  // For AMX.
  Scratch scratch_;
};

}  // namespace circlet::cpu
