// The float matrix product, on the calling thread.
//
// The right operand is packed into panels a few vectors wide. The left is read where it lies, one
// broadcast at a time, so it needs no packing and may be the windows of a convolution.
//
// Weights of fewer than 32 bits stay so in the panels. One row multiplies them as it decodes them.
// For more rows they are decoded once, a block that fits L1 at a time.
#pragma once

#include <span>

#include "backends/cpu/kernels/activation.h"
#include "backends/cpu/kernels/float_gemm.h"
#include "backends/cpu/kernels/float_pixel.h"
#include "backends/cpu/kernels/micro_kernels.h"
#include "backends/cpu/machine/isa.h"

namespace circlet::cpu::f32 {

// c = activation(a b + bias + addend). Strides are in floats.
struct GemmArgs {
  Index rows = 0;
  Rows a;                    // A plain matrix is {.data = a, .stride = stride}.
  const float* b = nullptr;  // Packed.
  float* c = nullptr;
  Index c_stride = 0;
  const float* bias = nullptr;    // Optional; padded_cols() floats.
  const float* addend = nullptr;  // Optional; zero from column `addend_cols` on.
  Index addend_stride = 0;
  Index addend_cols = 0;
  Activation activation = {};
  // False for a row of a taller product, whose last bits must not depend on how that was cut.
  bool may_be_vector = true;
  std::span<const float> upcoming = {};  // What the caller reads next; its start is prefetched.
};

// Products whose right operand is `depth` x `cols`, both positive. Cheap to make and to copy.
class Gemm {
 public:
  // Panels are narrowed, to no less than two vectors, if there would be under `least_panels`.
  Gemm(Isa isa, Index depth, Index cols, Index least_panels = 1);
  // For another of the float micro-kernels. The depth is a whole number of its words.
  Gemm(Isa isa, const MicroKernel& kernel, Index depth, Index cols, Index least_panels = 1);

  const FloatLoops& loops() const { return *loops_; }
  Index depth() const { return depth_; }
  Index cols() const { return cols_; }
  Index lanes() const { return loops_->lanes; }
  Index padded_cols() const { return RoundUp(cols_, lanes()); }
  Index words() const { return words_; }  // Of a packed column.
  bool scaled() const { return scaled_; }
  Index packed_floats() const { return (words_ + (scaled_ ? 2 : 0)) * padded_cols(); }

  // Threads can share out the panels, when packing and when multiplying.
  Interval panels() const { return {0, panels_}; }
  // A panel starts at `begin * words()` in the packed operand.
  Interval PanelCols(Index panel) const;

  // Packs source[k * depth_stride + col * col_stride]; one of the strides is 1. `packed` is
  // aligned to 64 bytes. The source is words, like the panels.
  void Pack(const float* source, Index depth_stride, Index col_stride, float* packed,
            Interval panels) const;
  // What the stored integers of a column stand for.
  void PackScale(Index col, float scale, int32_t zero_point, float* packed) const;

  void Run(const GemmArgs& args, Interval panels) const;
  void Run(const GemmArgs& args) const { Run(args, panels()); }

 private:
  Index WordsOf(Index depth) const;  // In a packed column.
  void SelectPanel(const GemmArgs& args, Index row, Interval cols, PanelArgs& panel) const;
  void RunPanel(const GemmArgs& args, PanelArgs& panel, Index rows,
                std::span<const float> next) const;
  void RunDeepPanel(const PanelArgs& whole, Index rows) const;
  void DecodeAndMultiply(PanelArgs block, Index first, Index count, Index rows) const;

  const FloatLoops* loops_;
  const GemmKernels* kernels_;
  const PixelKernels* pixel_kernels_;
  Index depth_;
  Index words_;
  Index cols_;
  Index panels_;
  Index narrow_cols_;  // The first `wide_panels_` are one vector wider than this.
  Index wide_panels_;
  Index block_rows_;
  Index block_depth_;
  bool scaled_;   // Whether scales and zero points follow the panels.
  bool streams_;  // Whether the right operand is too large to stay in L2.
};

}  // namespace circlet::cpu::f32
