// Kernels that slide a window over each channel by itself: depthwise convolution and pooling.
#pragma once

#include "backends/cpu/machine/index.h"

namespace circlet::cpu::f32 {

// One row of the output. Strides are in floats.
struct WindowArgs {
  // The rows of the window that lie inside the image; the first is row `first_row` of the window.
  const float* const* rows = nullptr;
  Index row_count = 0;
  Index first_row = 0;
  Index window_rows = 0;
  Index input_width = 0;
  Index input_stride = 0;

  Index window = 0;  // This and the next three are horizontal.
  Index step = 0;
  Index dilation = 0;
  Index pad = 0;

  float* output = nullptr;
  Index output_width = 0;
  Index output_stride = 0;
  Index channels = 0;
  bool clamp = false;
  float low = 0;
  float high = 0;

  // Depthwise: for each vector of channels, its bias and then its taps, aligned to a vector.
  const float* weights = nullptr;
  // Pooling: whether the padding counts, as zeros.
  bool pad_counts = false;
};

using WindowKernel = void (*)(const WindowArgs& args);

struct WindowKernels {
  int lanes;
  // Whether the last vector of channels, unless it is the only one, ends at the last channel.
  bool overlaps;
  // The best kernel for the horizontal geometry of `args`.
  WindowKernel (*choose_depthwise)(const WindowArgs& args);
  WindowKernel max_pool;
  WindowKernel average_pool;
  const WindowKernels* halves;  // The same for images of float16 pairs.
};

}  // namespace circlet::cpu::f32
