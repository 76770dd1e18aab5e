// What the stages of float32 layers share.
#pragma once

#include "backends/cpu/kernels/arithmetic.h"
#include "backends/cpu/kernels/float_pixel.h"
#include "backends/cpu/layers/stage.h"

namespace circlet::cpu::f32 {

inline constexpr Index kLineFloats = 16;  // A cache line, and the widest vector.

using FloatImage = ImageOf<float>;
using FloatCall = CallOf<float>;

// No image's pixels lie further apart.
inline Index WidestPixelStride(Index channels) {
  return RoundUp(channels, kLineFloats) + kLineFloats;
}

// What follows a stage's own sum: activation(sum + addend).
struct Tail {
  Index addend_channels = 0;  // The addend is zero from this channel on.
  Activation activation = {};

  bool empty() const {
    return addend_channels == 0 && !activation.clamps() && activation.function == Function::kNone;
  }
};

// The map that applies `tail` to `sums` and stores them as the output's pixels from (y, x) on.
inline MapArgs FinishPixels(const FloatCall& call, const Tail& tail, Index y, Index x, Index pixels,
                            Index channels, const float* sums, Index sum_stride) {
  return {.pixels = pixels,
          .channels = channels,
          .input = sums,
          .input_stride = sum_stride,
          .output = call.output.Row(y) + x * call.output.pixel_stride,
          .output_stride = call.output.pixel_stride,
          .scale = call.scale,
          .addend = call.addend.data ? call.addend.Row(y) + x * call.addend.pixel_stride : nullptr,
          .addend_stride = call.addend.pixel_stride,
          .addend_channels = tail.addend_channels,
          .activation = tail.activation};
}

// For a stage that treats every pixel alike: calls visit(map) for each run of the call's share
// whose pixels are evenly spaced. The map takes the input as its sums.
template <typename Visit>
void ForEachRunOfPixels(const FloatCall& call, const Geometry& geometry, const Tail& tail,
                        Index channels, const Visit& visit) {
  const Interval rows = call.Share(call.rows);
  for (Index y = rows.begin, end = 0; y < rows.end; y = end) {
    end = std::min({rows.end, call.input.RunEnd(y), call.addend.RunEnd(y), call.output.RunEnd(y)});
    visit(FinishPixels(call, tail, y, 0, (end - y) * geometry.output.width, channels,
                       call.input.Row(y), call.input.pixel_stride));
  }
}

// The same map of only some channels.
inline MapArgs OnlyChannels(MapArgs args, Interval channels) {
  args.channels = channels.size();
  args.input += channels.begin;
  args.output += channels.begin;
  args.addend_channels = std::min(args.addend_channels, channels.end) - channels.begin;
  args.addend = args.addend_channels > 0 ? args.addend + channels.begin : nullptr;
  if (args.scale) args.scale += channels.begin;
  if (args.activation.slopes) args.activation.slopes += channels.begin;
  return args;
}

class FloatStage : public Stage {
 public:
  using Stage::Stage;

  Index packed_floats() const { return traits_.weight_bytes / kFloatBytes; }
  Index scratch_floats() const { return traits_.scratch_bytes / kFloatBytes; }

  virtual void Compute(const FloatCall& call) const = 0;

  void Run(const StageCall& call) const final {
    const auto floats = [](const uint8_t* bytes) { return reinterpret_cast<const float*>(bytes); };
    const auto image = [](const Image& bytes) {
      return FloatImage{reinterpret_cast<float*>(bytes.data), bytes.pixel_stride / kFloatBytes,
                        bytes.row_stride / kFloatBytes, bytes.ring_rows, bytes.origin};
    };
    Compute({image(call.input),
             image(call.addend),
             image(call.output),
             floats(call.scale),
             floats(call.weights),
             reinterpret_cast<float*>(call.scratch),
             call.rows,
             {floats(call.upcoming.data()), call.upcoming.size() / sizeof(float)},
             call.part,
             call.parts,
             call.piece});
  }
};

using FloatStagePtr = std::unique_ptr<FloatStage>;

}  // namespace circlet::cpu::f32
