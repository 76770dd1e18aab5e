// The loops of the 8-bit depthwise convolution. layers/int8_depthwise.h drives them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/kernels/layout.h"

namespace circlet::cpu {

// DotLayout::group input rows, to be merged so that one 32-bit lane holds an element of each.
struct RowsToInterleave {
  const uint8_t* rows[4];
  // `runs` runs of `count` elements, `stride` apart in the rows.
  int runs;
  int count;
  size_t stride;
  uint8_t flip;
  // Unless 0, the band this far before the target starts two rows higher, and may be reused.
  size_t lanes_to_previous = 0;
};

// Where one output pixel's window starts among the interleaved rows, and where its result goes.
struct DepthwiseSite {
  int32_t input;  // In lanes.
  int32_t output;
};

// Output pixels that share their weights, for a run of channels.
struct DepthwisePass {
  const int32_t* input;
  uint8_t* output;
  const DepthwiseSite* sites;
  int site_count;
  // From a site's start to each vector that is multiplied, in lanes.
  const int32_t* tap_offsets;
  int taps;
  // These are indexed by channel; `weights` holds `taps` vectors for each vector of channels.
  const int32_t* weights;
  const int32_t* bias;
  int first_channel;
  int channels;
};

struct DepthwiseKernels {
  // Writes the runs `to_stride` lanes apart.
  void (*interleave)(const RowsToInterleave& from, int32_t* to, size_t to_stride);
  // Reads whole vectors, so up to a vector past the last channel of `input`.
  void (*convolve)(const DepthwisePass& pass, const ChannelScales& scales);
};

}  // namespace circlet::cpu
