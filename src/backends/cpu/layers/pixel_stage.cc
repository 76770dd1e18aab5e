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
  MapStage(Arithmetic arithmetic, const Extent& extent, const Tail& tail)
      : FloatStage({extent, extent}),
        arithmetic_(arithmetic),
        kernels_(arithmetic.Kernels<PixelKernels>()),
        tail_(tail) {
    traits_ = {.name = "map",
               .cycles = 2 * Vectors(arithmetic.isa, extent),
               .scratch_bytes = arithmetic.halves ? extent.channels * kFloatBytes : 0,
               .in_place = true};
  }

  void Compute(const FloatCall& given) const override {
    const Index channels = geometry_.output.channels;
    FloatCall call = given;
    if (arithmetic_.halves && call.scale != nullptr) {
      NarrowToHalves(arithmetic_.isa, call.scale, 2 * channels, call.scratch);
      call.scale = call.scratch;
    }
    ForEachRunOfPixels(call, geometry_, tail_, channels, kernels_.map);
  }

 private:
  const Arithmetic arithmetic_;
  const PixelKernels& kernels_;
  const Tail tail_;
};

class ConversionStage final : public FloatStage {
 public:
  ConversionStage(Isa isa, const Geometry& geometry, const Tail& tail)
      : FloatStage(geometry),
        kernels_(SimdKernels<PixelKernels>(isa)),
        narrows_(geometry.output.channels < geometry.input.channels),
        tail_(tail) {
    traits_ = {.name = narrows_ ? "to_half" : "from_half", .cycles = Vectors(isa, floats())};
  }

  void Compute(const FloatCall& call) const override {
    ForEachRunOfPixels(call, geometry_, tail_, floats().channels, [&](MapArgs args) {
      (narrows_ ? kernels_.halves->narrow : kernels_.halves->widen)(args);
      args.input = args.output;
      args.input_stride = args.output_stride;
      if (!tail_.empty()) kernels_.map(args);
    });
  }

 private:
  const Extent& floats() const { return narrows_ ? geometry_.input : geometry_.output; }

  const PixelKernels& kernels_;
  const bool narrows_;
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

FloatStagePtr MakeMapStage(Arithmetic arithmetic, const Extent& extent, const Tail& tail) {
  return std::make_unique<MapStage>(arithmetic, extent, tail);
}

FloatStagePtr MakeConversionStage(Isa isa, const Geometry& geometry, const Tail& tail) {
  return std::make_unique<ConversionStage>(isa, geometry, tail);
}

FloatStagePtr MakeMeanStage(Isa isa, const Extent& input) {
  return std::make_unique<MeanStage>(isa, input);
}

}  // namespace circlet::cpu::f32
