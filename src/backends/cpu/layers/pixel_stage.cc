#include "backends/cpu/layers/pixel_stage.h"

#include "backends/cpu/kernels/float_pixel.h"
#include "backends/cpu/machine/dispatch.h"

namespace circlet::cpu::f32 {
namespace {

double Vectors(Isa isa, const Extent& extent) {
  return 1.0 * extent.pixels() * DivideUp(extent.channels, VectorBytes(isa) / kFloatBytes);
}

class MapStage final : public FloatStage {
 public:
  MapStage(Isa isa, const Extent& extent, const Tail& tail)
      : FloatStage({extent, extent}), kernels_(SimdKernels<PixelKernels>(isa)), tail_(tail) {
    traits_ = {.name = "map", .cycles = 2 * Vectors(isa, extent), .in_place = true};
  }

  void Compute(const FloatCall& call) const override {
    const Interval rows = call.Share(call.rows);
    for (Index y = rows.begin, end = 0; y < rows.end; y = end) {
      end =
          std::min({rows.end, call.input.RunEnd(y), call.addend.RunEnd(y), call.output.RunEnd(y)});
      kernels_.map(FinishPixels(call, tail_, y, 0, (end - y) * geometry_.output.width,
                                geometry_.output.channels, call.input.Row(y),
                                call.input.pixel_stride));
    }
  }

 private:
  const PixelKernels& kernels_;
  const Tail tail_;
};

class MeanStage final : public FloatStage {
 public:
  MeanStage(Isa isa, const Extent& input)
      : FloatStage({input, input}), kernels_(SimdKernels<PixelKernels>(isa)) {
    traits_ = {.name = "mean", .cycles = Vectors(isa, input)};
  }

  void Compute(const FloatCall& call) const override {
    const Interval rows = call.Share(call.rows);
    for (Index y = rows.begin, end = 0; y < rows.end; y = end) {
      end = std::min(rows.end, call.input.RunEnd(y));
      kernels_.sum(call.input.Row(y), call.input.pixel_stride, (end - y) * geometry_.input.width,
                   geometry_.input.channels, call.output.data);
    }
  }

  void Conclude(const Image& totals, Index tasks, uint8_t* result) const override {
    const Index channels = geometry_.input.channels;
    auto* sums = reinterpret_cast<float*>(totals.data);
    if (tasks > 1) {
      kernels_.sum(reinterpret_cast<const float*>(totals.Row(1)), totals.row_stride / kFloatBytes,
                   tasks - 1, channels, sums);
    }
    const float scale = 1.0f / static_cast<float>(geometry_.input.pixels());
    for (Index c = 0; c < channels; ++c) reinterpret_cast<float*>(result)[c] = sums[c] * scale;
  }

 private:
  const PixelKernels& kernels_;
};

}  // namespace

FloatStagePtr MakeMapStage(Isa isa, const Extent& extent, const Tail& tail) {
  return std::make_unique<MapStage>(isa, extent, tail);
}

FloatStagePtr MakeMeanStage(Isa isa, const Extent& input) {
  return std::make_unique<MeanStage>(isa, input);
}

}  // namespace circlet::cpu::f32
