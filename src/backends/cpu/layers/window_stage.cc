#include "backends/cpu/layers/window_stage.h"

#include "backends/cpu/kernels/float_pixel.h"
#include "backends/cpu/kernels/float_window.h"
#include "backends/cpu/layers/packing_stage.h"
#include "base/work_meter.h"

namespace circlet::cpu::f32 {
namespace {

class WindowStage : public FloatStage {
 public:
  WindowStage(Arithmetic arithmetic, const Geometry& geometry, const Tail& tail,
              std::string_view name, bool pad_counts, WindowKernel kernel)
      : FloatStage(geometry),
        kernel_(kernel),
        pixel_kernels_(arithmetic.Kernels<PixelKernels>()),
        rest_(tail) {
    // The clamp follows the addend, so with one it is left to the second pass.
    const Activation clamp = tail.addend_channels > 0 ? Activation() : tail.activation;
    if (tail.addend_channels == 0) {
      rest_.activation = {.function = tail.activation.function, .slopes = tail.activation.slopes};
    }
    args_ = {.window_rows = geometry.y.size,
             .input_width = geometry.input.width,
             .window = geometry.x.size,
             .step = geometry.x.stride,
             .dilation = geometry.x.dilation,
             .pad = geometry.x.pad_before,
             .output_width = geometry.output.width,
             .channels = geometry.output.channels,
             .clamp = clamp.clamps(),
             .low = clamp.low,
             .high = clamp.high,
             .pad_counts = pad_counts};
    constexpr double kCyclesPerTap = 0.9;
    const Index vectors =
        DivideUp(geometry.output.channels, VectorBytes(arithmetic.isa) / kFloatBytes);
    traits_ = {
        .name = name,
        .cycles =
            kCyclesPerTap * geometry.output.pixels() * vectors * geometry.y.size * geometry.x.size,
        .scratch_bytes = std::min(geometry.y.size, geometry.input.height) * Index{sizeof(float*)}};
  }

  void Compute(const FloatCall& call) const final {
    const auto rows = reinterpret_cast<const float**>(call.scratch);
    WindowArgs args = args_;
    args.rows = rows;
    args.input_stride = call.input.pixel_stride;
    args.output_stride = call.output.pixel_stride;
    args.weights = call.weights;
    const Slide& slide = geometry_.y;
    const Interval mine = call.Share(call.rows);
    for (Index y = mine.begin; y < mine.end; ++y) {
      const Interval under = slide.Under({y, y + 1});
      args.first_row =
          under.begin < 0 ? std::min(slide.size, DivideUp(-under.begin, slide.dilation)) : 0;
      args.row_count = 0;
      const Index end = std::min(under.end, geometry_.input.height);
      for (Index from = under.begin + args.first_row * slide.dilation; from < end;
           from += slide.dilation) {
        rows[args.row_count++] = call.input.Row(from);
      }
      args.output = call.output.Row(y);
      CountWork(args.output_width * args.channels * args.row_count * args.window);
      kernel_(args);
      Finish(call, y, args.output);
    }
  }

 protected:
  WindowArgs args_;
  WindowKernel kernel_;

 private:
  void Finish(const FloatCall& call, Index y, float* row) const {
    if (rest_.empty()) return;
    pixel_kernels_.map(FinishPixels(call, rest_, y, 0, args_.output_width, args_.channels, row,
                                    call.output.pixel_stride));
  }

  const PixelKernels& pixel_kernels_;
  Tail rest_;
};

// For each vector of channels, its bias and then its taps.
struct DepthwiseFilter {
  static constexpr std::string_view kName = "float_depthwise";
  static constexpr int kVersion = 2;
  Index channels, taps, lanes, overlaps;
  Index halves_isa;  // Isa::kNone, or else the channels are float16 pairs.

  static DepthwiseFilter Of(Arithmetic arithmetic, const Geometry& geometry) {
    const WindowKernels& kernels = arithmetic.Kernels<WindowKernels>();
    return {geometry.output.channels, geometry.y.size * geometry.x.size, kernels.lanes,
            kernels.overlaps, static_cast<Index>(arithmetic.halves ? arithmetic.isa : Isa::kNone)};
  }
  uint64_t bytes() const { return kFloatBytes * RoundUp(channels, lanes) * (1 + taps); }
  void Fill(PackingSources sources, std::byte* packed) const {
    FillFromFloats(*this, sources, packed);
  }

  void CopyWords(const float* values, Index first, Index count, float* to) const {
    if (const auto isa = static_cast<Isa>(halves_isa); isa != Isa::kNone) {
      NarrowToHalves(isa, values + 2 * first, 2 * count, to);
    } else {
      std::copy_n(values + first, count, to);
    }
  }

  void Pack(const float* filter, const float* bias, float* packed) const {
    std::fill_n(packed, bytes() / kFloatBytes, 0.0f);
    for (Index next = 0; next < channels; next += lanes) {
      const Index first = overlaps != 0 ? std::clamp<Index>(channels - lanes, 0, next) : next;
      const Index count = std::min(lanes, channels - first);
      if (bias != nullptr) CopyWords(bias, first, count, packed);
      packed += lanes;
      for (Index tap = 0; tap < taps; ++tap, packed += lanes) {
        CopyWords(filter, tap * channels + first, count, packed);
      }
    }
  }
};

class DepthwiseStage final : public PackingStage<DepthwiseFilter, WindowStage> {
 public:
  DepthwiseStage(Arithmetic arithmetic, const Geometry& geometry, const Tail& tail)
      : PackingStage(DepthwiseFilter::Of(arithmetic, geometry), arithmetic, geometry, tail,
                     "depthwise", true, nullptr) {
    kernel_ = arithmetic.Kernels<WindowKernels>().choose_depthwise(args_);
    traits_.weight_bytes = static_cast<Index>(filter_.bytes());
    traits_.packs = true;
  }
};

}  // namespace

FloatStagePtr MakeDepthwiseStage(Arithmetic arithmetic, const Geometry& geometry,
                                 const Tail& tail) {
  return std::make_unique<DepthwiseStage>(arithmetic, geometry, tail);
}

FloatStagePtr MakeMaxPoolStage(Arithmetic arithmetic, const Geometry& geometry, bool pad_counts,
                               const Tail& tail) {
  return std::make_unique<WindowStage>(arithmetic, geometry, tail, "max_pool", pad_counts,
                                       arithmetic.Kernels<WindowKernels>().max_pool);
}

FloatStagePtr MakeAveragePoolStage(Arithmetic arithmetic, const Geometry& geometry, bool pad_counts,
                                   const Tail& tail) {
  return std::make_unique<WindowStage>(arithmetic, geometry, tail, "average_pool", pad_counts,
                                       arithmetic.Kernels<WindowKernels>().average_pool);
}

}  // namespace circlet::cpu::f32
