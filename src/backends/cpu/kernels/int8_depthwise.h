// The loops of the 8-bit depthwise convolution. layers/int8_depthwise.h drives them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/kernels/layout.h"

namespace circlet::cpu {

// Wide images are done a cache line of channels at a time, so that the bands stay in L1.
inline constexpr int kDepthwiseBlock = 64;

// For the direct loops, a band is one row, a lane is one byte, and a vector has so many lanes.
// The last vector of a pass, unless it is the only one, ends at the last channel.
inline constexpr int kDirectLanes = 8;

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
  const void* input;
  uint8_t* output;
  const DepthwiseSite* sites;
  int site_count;
  // From a site's start to each vector that is multiplied, in lanes.
  const int32_t* tap_offsets;
  int taps;
  // These are indexed by channel; `weights` holds `taps` vectors for each vector of channels.
  const void* weights;
  const int32_t* bias;
  int first_channel;
  int channels;
};

struct DepthwiseLoops {
  // Writes the runs `to_stride` lanes apart.
  void (*interleave)(const RowsToInterleave& from, void* to, size_t to_stride);
  // Reads whole vectors, so up to a vector past the last channel of `input`.
  void (*convolve)(const DepthwisePass& pass, const ChannelScales& scales);
};

// Plain NEON lacks the first, and x86 the second.
struct DepthwiseKernels {
  DepthwiseLoops by_dots = {};
  DepthwiseLoops direct = {};
};

}  // namespace circlet::cpu
