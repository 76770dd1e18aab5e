// A stage computes any range of rows of one image from the rows under it. That lets a chain of
// stages advance together, a strip at a time, with only a few rows of its inner images in memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string_view>

#include "backend_api/weight_store.h"
#include "backends/cpu/gemm/image.h"
#include "backends/cpu/machine/index.h"
#include "backends/cpu/machine/isa.h"
#include "backends/cpu/machine/sharing.h"

namespace circlet::cpu {

struct Extent {
  Index height = 0;
  Index width = 0;
  Index channels = 0;

  Index pixels() const { return height * width; }
  Index elements() const { return pixels() * channels; }
  bool operator==(const Extent&) const = default;
};

// Two images, and the window that leads from one to the other.
struct Geometry {
  Geometry() = default;
  // The axes take their numbers of inputs and outputs from the images.
  Geometry(Extent from, Extent to, const WindowAxis& down = {}, const WindowAxis& across = {})
      : input(from), output(to), y{down}, x{across} {
    y.input = from.height;
    x.input = from.width;
    y.output = to.height;
    x.output = to.width;
  }

  Extent input;
  Extent output;
  Slide y;
  Slide x;
};

// Strides count Ts. Rows follow each other without a gap, until a ring wraps.
template <typename T>
struct ImageOf {
  T* data = nullptr;
  Index pixel_stride = 0;
  Index row_stride = 0;
  Index ring_rows = 0;  // 0 unless it is a ring, which only floats are kept in.
  Index origin = 0;     // The row at `data`.

  Index Slot(Index y) const { return ring_rows == 0 ? y - origin : (y - origin) % ring_rows; }
  T* Row(Index y) const { return data + Slot(y) * row_stride; }
  // The first row after `y` that does not follow the one before.
  Index RunEnd(Index y) const {
    return ring_rows == 0 ? std::numeric_limits<int32_t>::max() : y - Slot(y) + ring_rows;
  }
};

template <typename T>
struct CallOf {
  ImageOf<T> input;
  ImageOf<T> addend = {};  // Null data if there is none.
  ImageOf<T> output;
  const T* scale = nullptr;    // For each channel of this image.
  const T* weights = nullptr;  // As Stage::Pack wrote them.
  T* scratch = nullptr;        // Of this thread.
  Interval rows;
  std::span<const T> upcoming = {};  // The weights of a later stage, worth prefetching.
  // A stage that runs alone is given all rows, and shares out the work as suits it.
  Index part = 0;
  Index parts = 1;
  Piece piece = {};

  Interval Share(Interval all) const { return piece.Of(all.Part(part, parts)); }
};

// Whatever the type of their elements, a chain handles images as bytes.
using Image = ImageOf<uint8_t>;
using StageCall = CallOf<uint8_t>;

// With fewer pixels in a strip, a matrix product spends its time on loading weights.
inline constexpr Index kLeastStripPixels = 48;

// A stage that reduces its image adds each channel's rows to a total of this size. Each task has
// its own totals, which start at zero and are given as the one pixel of the output.
inline constexpr Index kTotalBytes = 4;

inline constexpr double kCallCycles = 150;  // To start a stage on some rows.

class Stage {
 public:
  // What planning needs to know.
  struct Traits {
    std::string_view name;
    double cycles = 0;                 // A rough estimate, for one image.
    double call_cycles = kCallCycles;  // What each further strip adds to that.
    Index weight_bytes = 0;
    bool packs = false;  // Whether it leaves it to the chain to call Store or Pack.
    Index scratch_bytes = 0;
    bool chains = true;     // Whether it is still fast on a few rows at a time.
    bool in_place = false;  // Whether the output may be the addend.
  };

  explicit Stage(const Geometry& geometry) : geometry_(geometry) {}
  virtual ~Stage() = default;

  const Geometry& geometry() const { return geometry_; }
  const Traits& traits() const { return traits_; }

  virtual Interval InputRows(Interval rows) const { return geometry_.y.Inputs(rows); }
  // Gives constant weights to the store.
  virtual std::span<const std::byte> Store(WeightStore& /*store*/, const Operand& /*filter*/,
                                           const Operand* /*bias*/) const {
    return {};
  }
  // For weights that are computed. `bias` may be null. `packed` is aligned to a cache line.
  virtual void Pack(const float* /*filter*/, const float* /*bias*/, float* /*packed*/) const {}
  // Called once, if the stage is to run alone in this many parts. Returns how many units of a
  // part may go to different pieces. It may change the geometry and the scratch memory.
  virtual Index Divide(Index parts) { return geometry_.output.height / parts; }
  virtual void Run(const StageCall& call) const = 0;
  // For a stage that reduces: makes the result from the totals of all the tasks of one image.
  virtual void Conclude(const Image& /*totals*/, Index /*tasks*/, uint8_t* /*result*/) const {}

 protected:
  Geometry geometry_;
  Traits traits_;
};

using StagePtr = std::unique_ptr<Stage>;

}  // namespace circlet::cpu
