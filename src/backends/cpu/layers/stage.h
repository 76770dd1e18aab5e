// A stage computes any range of rows of one image from the rows under it. That lets a chain of
// stages advance together, a strip at a time, with its inner images in small rings of rows.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string_view>

#include "backends/cpu/kernels/float_pixel.h"
#include "backends/cpu/machine/index.h"
#include "backends/cpu/machine/isa.h"
#include "backends/cpu/machine/sharing.h"

namespace circlet::cpu::f32 {

inline constexpr Index kLineFloats = 16;  // A cache line, and the widest vector.

struct Extent {
  Index height = 0;
  Index width = 0;
  Index channels = 0;

  Index pixels() const { return height * width; }
  Index floats() const { return pixels() * channels; }
  bool operator==(const Extent&) const = default;
};

// A sliding window along one axis. Whatever lies outside the input is padding.
struct Slide {
  Index size = 1;
  Index step = 1;
  Index dilation = 1;
  Index pad = 0;  // Before the input.

  Index span() const { return (size - 1) * dilation + 1; }
  // The input positions under `outputs`, padding included.
  Interval Under(Interval outputs) const {
    return {outputs.begin * step - pad, (outputs.end - 1) * step - pad + span()};
  }
};

struct Geometry {
  Extent input;
  Extent output;
  Slide y = {};
  Slide x = {};
};

// Strides are in floats. Rows follow each other without a gap, until a ring wraps.
struct Image {
  float* data = nullptr;
  Index pixel_stride = 0;
  Index row_stride = 0;
  Index ring_rows = 0;  // 0 if the whole image is there.
  Index origin = 0;     // The first row that the ring holds.

  Index Slot(Index y) const { return ring_rows == 0 ? y : (y - origin) % ring_rows; }
  float* Row(Index y) const { return data + Slot(y) * row_stride; }
  // The first row after `y` that does not follow the one before.
  Index RunEnd(Index y) const {
    return ring_rows == 0 ? std::numeric_limits<int32_t>::max() : y - Slot(y) + ring_rows;
  }
};

// No image's pixels lie further apart.
inline Index WidestPixelStride(Index channels) {
  return RoundUp(channels, kLineFloats) + kLineFloats;
}

struct StageCall {
  Image input;
  Image addend = {};  // Null data if there is none.
  Image output;
  const float* scale = nullptr;    // For each channel of this image.
  const float* weights = nullptr;  // As Stage::Pack wrote them.
  float* scratch = nullptr;        // Of this thread.
  Interval rows;
  std::span<const float> upcoming = {};  // The weights of a later stage, worth prefetching.
  // A stage that runs alone is given all rows, and shares out the work as suits it.
  Index part = 0;
  Index parts = 1;
  Piece piece = {};

  Interval Share(Interval all) const { return piece.Of(all.Part(part, parts)); }
};

// What follows a stage's own sum: activation(sum + addend).
struct Tail {
  Index addend_channels = 0;  // The addend is zero from this channel on.
  Activation activation = {};

  bool empty() const {
    return addend_channels == 0 && !activation.clamps() && activation.function == Function::kNone;
  }
};

// The map that applies `tail` to `sums` and stores them as the output's pixels from (y, x) on.
inline MapArgs FinishPixels(const StageCall& call, const Tail& tail, Index y, Index x, Index pixels,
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

// Where the numbers for Stage::Traits::packing begin; those of direct kernels begin at 0.
inline constexpr uint64_t kWinogradPacking = uint64_t{1} << 32;
inline constexpr uint64_t kRowWinogradPacking = uint64_t{2} << 32;

class Stage {
 public:
  // What planning needs to know.
  struct Traits {
    std::string_view name;
    double cycles = 0;  // A rough estimate, for one image.
    Index packed_floats = 0;
    uint64_t packing = 0;  // Tells apart the ways in which one node's weights can be packed.
    Index scratch_floats = 0;
    bool chains = true;     // Whether it is still fast on a few rows at a time.
    bool in_place = false;  // Whether the output may be the addend.
  };

  explicit Stage(const Geometry& geometry) : geometry_(geometry) {}
  virtual ~Stage() = default;

  const Geometry& geometry() const { return geometry_; }
  const Traits& traits() const { return traits_; }

  virtual Interval InputRows(Interval rows) const {
    const Interval under = geometry_.y.Under(rows);
    return {std::max<Index>(under.begin, 0), std::min(under.end, geometry_.input.height)};
  }
  // `bias` may be null. `packed` is aligned to a cache line.
  virtual void Pack(const float* /*filter*/, const float* /*bias*/, float* /*packed*/) const {}
  // Called once, if the stage is to run alone in this many parts. Returns how many units of a
  // part may go to different pieces.
  virtual Index Divide(Index parts) { return geometry_.output.height / parts; }
  virtual void Run(const StageCall& call) const = 0;

 protected:
  Geometry geometry_;
  Traits traits_;
};

using StagePtr = std::unique_ptr<Stage>;

}  // namespace circlet::cpu::f32
