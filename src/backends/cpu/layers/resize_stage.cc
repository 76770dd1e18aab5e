#include "backends/cpu/layers/resize_stage.h"

#include "base/memory.h"

namespace circlet::cpu::f32 {
namespace {

AlignedArray<Blend> BlendsOf(const ResizeBilinear& op, Index inputs, Index outputs) {
  AlignedArray<Blend> blends(outputs);
  for (Index i = 0; i < outputs; ++i) {
    const Neighbors<float> around = op.Locate(i, inputs, outputs);
    blends[i] = {around.lower, around.upper, around.fraction};
  }
  return blends;
}

// Blends two input rows, and then stretches the result.
class ResizeStage final : public FloatStage {
 public:
  ResizeStage(Arithmetic arithmetic, const Geometry& geometry, const ResizeBilinear& op,
              const Tail& tail)
      : FloatStage(geometry),
        kernels_(arithmetic.Kernels<PixelKernels>()),
        tail_(tail),
        rows_(BlendsOf(op, geometry.input.height, geometry.output.height)),
        columns_(BlendsOf(op, geometry.input.width, geometry.output.width)) {
    const Index vectors =
        DivideUp(geometry.input.channels, VectorBytes(arithmetic.isa) / kFloatBytes);
    traits_ = {.name = "resize",
               .cycles = 2.0 * geometry.output.height *
                         (geometry.input.width + geometry.output.width) * vectors,
               .scratch_bytes = kFloatBytes * (geometry.input.width *
                                               WidestPixelStride(geometry.input.channels))};
  }

  Interval InputRows(Interval rows) const override {
    return {rows_[rows.begin].lower, rows_[rows.end - 1].upper + 1};
  }

  void Compute(const FloatCall& call) const override {
    const Interval rows = call.Share(call.rows);
    const auto [height, width, channels] = geometry_.output;
    const Index stride = call.output.pixel_stride;
    for (Index y = rows.begin; y < rows.end; ++y) {
      const float* lower = call.input.Row(rows_[y].lower);
      const Blend between = {0, call.input.Row(rows_[y].upper) - lower, rows_[y].fraction};
      kernels_.blend({&between, 1}, call.input.row_stride, lower, 1, call.scratch, 0);
      float* row = call.output.Row(y);
      kernels_.blend({columns_.data(), columns_.size()}, channels, call.scratch,
                     call.input.pixel_stride, row, stride);
      if (!tail_.empty())
        kernels_.map(FinishPixels(call, tail_, y, 0, width, channels, row, stride));
    }
  }

 private:
  const PixelKernels& kernels_;
  const Tail tail_;
  const AlignedArray<Blend> rows_;
  const AlignedArray<Blend> columns_;
};

}  // namespace

FloatStagePtr MakeResizeStage(Arithmetic arithmetic, const Geometry& geometry,
                              const ResizeBilinear& op, const Tail& tail) {
  return std::make_unique<ResizeStage>(arithmetic, geometry, op, tail);
}

}  // namespace circlet::cpu::f32
