// Kernels that treat every pixel alike. Strides are in floats.
#pragma once

#include <span>

#include "backends/cpu/kernels/activation.h"
#include "backends/cpu/machine/index.h"

namespace circlet::cpu::f32 {

// output = activation(input * scale + addend). The output may be the input.
struct MapArgs {
  Index pixels = 0;
  Index channels = 0;
  const float* input = nullptr;
  Index input_stride = 0;
  float* output = nullptr;
  Index output_stride = 0;
  const float* scale = nullptr;   // Optional; one for each channel.
  const float* addend = nullptr;  // Optional; zero from channel `addend_channels` on.
  Index addend_stride = 0;
  Index addend_channels = 0;
  Activation activation = {};
};

// The two input pixels that an output pixel lies between.
struct Blend {
  Index lower;
  Index upper;
  float fraction;  // The weight of `upper`.
};

struct PixelKernels {
  void (*map)(const MapArgs& args);
  // Adds each channel's sum over the pixels to `sums`.
  void (*sum)(const float* input, Index stride, Index pixels, Index channels,
              float* sums) = nullptr;
  // Each pixel's sum of squares.
  void (*energies)(const float* input, Index stride, Index pixels, Index channels,
                   float* sums) = nullptr;
  // Each channel's sum over the pixels, which have a factor each.
  void (*weigh)(const float* factors, const float* input, Index stride, Index pixels,
                Index channels, float* sums) = nullptr;
  bool (*all_finite)(const float* values, Index count) = nullptr;
  // Makes a pixel for each blend.
  void (*blend)(std::span<const Blend> blends, Index channels, const float* input,
                Index input_stride, float* output, Index output_stride);

  // The kernels for images of float16 pairs. They have `map`, `blend` and the two below.
  const PixelKernels* halves = nullptr;
  // These only convert, and count `channels` as floats. An odd last one is paired with a zero by
  // `narrow`; `widen` takes an even number.
  void (*narrow)(const MapArgs& args) = nullptr;
  void (*widen)(const MapArgs& args) = nullptr;
};

// Applies the function of `activation`, if it has one, to a block that starts at `first_channel`.
inline void ApplyFunction(const PixelKernels& kernels, const Activation& activation, float* block,
                          Index stride, Index pixels, Index first_channel, Index channels) {
  if (activation.function == Function::kNone) return;
  const float* slopes = activation.slopes ? activation.slopes + first_channel : nullptr;
  kernels.map({.pixels = pixels,
               .channels = channels,
               .input = block,
               .input_stride = stride,
               .output = block,
               .output_stride = stride,
               .activation = {.function = activation.function, .slopes = slopes}});
}

}  // namespace circlet::cpu::f32
