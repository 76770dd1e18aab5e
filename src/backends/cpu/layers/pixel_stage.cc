#include "backends/cpu/layers/pixel_stage.h"

#include "backends/cpu/kernels/float_pixel.h"
#include "backends/cpu/machine/dispatch.h"

namespace circlet::cpu::f32 {
namespace {

double Vectors(Isa isa, const Extent& extent) {
  return 1.0 * extent.pixels() * DivideUp(extent.channels, VectorBytes(isa) / kFloatBytes);
}

class MapStage final : public Stage {
 public:
  MapStage(Isa isa, const Extent& extent, const Tail& tail)
      : Stage({extent, extent}), kernels_(SimdKernels<PixelKernels>(isa)), tail_(tail) {
    traits_ = {.name = "map", .cycles = 2 * Vectors(isa, extent), .in_place = true};
  }

  void Run(const StageCall& call) const override {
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

class SumStage final : public Stage {
 public:
  SumStage(Isa isa, const Extent& input)
      : Stage({input, input}), kernels_(SimdKernels<PixelKernels>(isa)) {
    traits_ = {.name = "mean", .cycles = Vectors(isa, input)};
  }

  void Run(const StageCall& call) const override {
    const Interval rows = call.Share(call.rows);
    for (Index y = rows.begin, end = 0; y < rows.end; y = end) {
      end = std::min(rows.end, call.input.RunEnd(y));
      kernels_.sum(call.input.Row(y), call.input.pixel_stride, (end - y) * geometry_.input.width,
                   geometry_.input.channels, call.output.data);
    }
  }

 private:
  const PixelKernels& kernels_;
};

class SampleStage final : public Stage {
 public:
  SampleStage(Isa isa, const Geometry& geometry)
      : Stage(geometry), kernels_(SimdKernels<PixelKernels>(isa)) {
    traits_ = {.name = "sample", .cycles = 2 * Vectors(isa, geometry.output)};
  }

  void Run(const StageCall& call) const override {
    const Interval rows = call.Share(call.rows);
    for (Index y = rows.begin; y < rows.end; ++y) {
      kernels_.map(FinishPixels(call, {}, y, 0, geometry_.output.width, geometry_.output.channels,
                                call.input.Row(y * geometry_.y.step),
                                geometry_.x.step * call.input.pixel_stride));
    }
  }

 private:
  const PixelKernels& kernels_;
};

class RepeatStage final : public Stage {
 public:
  RepeatStage(const Extent& input, Index times)
      : Stage({input, {input.height, input.width, input.channels * times}}), times_(times) {
    traits_ = {.name = "repeat", .cycles = 1.0 * geometry_.output.floats()};
  }

  void Run(const StageCall& call) const override {
    const Interval rows = call.Share(call.rows);
    for (Index y = rows.begin; y < rows.end; ++y) {
      for (Index x = 0; x < geometry_.input.width; ++x) {
        const float* from = call.input.Row(y) + x * call.input.pixel_stride;
        float* to = call.output.Row(y) + x * call.output.pixel_stride;
        for (Index copy = 0; copy < times_; ++copy) {
          for (Index c = 0; c < geometry_.input.channels; ++c) to[c * times_ + copy] = from[c];
        }
      }
    }
  }

 private:
  const Index times_;
};

class SpreadStage final : public Stage {
 public:
  SpreadStage(Isa isa, const Geometry& geometry)
      : Stage(geometry), kernels_(SimdKernels<PixelKernels>(isa)) {
    traits_ = {.name = "spread", .cycles = 2 * Vectors(isa, geometry.output)};
  }

  Interval InputRows(Interval rows) const override {
    const Slide& y = geometry_.y;
    return {(rows.begin + y.pad) / y.step, (rows.end - 1 + y.pad) / y.step + 1};
  }

  void Run(const StageCall& call) const override {
    const Interval rows = call.Share(call.rows);
    const auto [height, width, channels] = geometry_.output;
    const Index step = geometry_.x.step;
    for (Index y = rows.begin; y < rows.end; ++y) {
      const Index at = y + geometry_.y.pad;
      const float* from =
          call.input.Row(at / geometry_.y.step) + at % geometry_.y.step * step * channels;
      for (Index x = 0; x < std::min(step, width); ++x) {
        const Index column = x + geometry_.x.pad;
        Copy(from + column / step * call.input.pixel_stride + column % step * channels,
             call.input.pixel_stride, call.output.Row(y) + x * call.output.pixel_stride,
             step * call.output.pixel_stride, DivideUp(width - x, step));
      }
    }
  }

 private:
  void Copy(const float* from, Index from_stride, float* to, Index to_stride, Index pixels) const {
    const Index channels = geometry_.output.channels;
    if (channels >= 4) {
      return kernels_.map({.pixels = pixels,
                           .channels = channels,
                           .input = from,
                           .input_stride = from_stride,
                           .output = to,
                           .output_stride = to_stride});
    }
    for (Index c = 0; c < channels; ++c) {
      for (Index p = 0; p < pixels; ++p) to[p * to_stride + c] = from[p * from_stride + c];
    }
  }

  const PixelKernels& kernels_;
};

}  // namespace

StagePtr MakeMapStage(Isa isa, const Extent& extent, const Tail& tail) {
  return std::make_unique<MapStage>(isa, extent, tail);
}

StagePtr MakeSumStage(Isa isa, const Extent& input) {
  return std::make_unique<SumStage>(isa, input);
}

StagePtr MakeSampleStage(Isa isa, const Geometry& geometry) {
  return std::make_unique<SampleStage>(isa, geometry);
}

StagePtr MakeRepeatStage(const Extent& input, Index times) {
  return std::make_unique<RepeatStage>(input, times);
}

StagePtr MakeSpreadStage(Isa isa, const Geometry& geometry) {
  return std::make_unique<SpreadStage>(isa, geometry);
}

}  // namespace circlet::cpu::f32
