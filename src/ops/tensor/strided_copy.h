#pragma once

// Most operators that only move elements are one nest of loops, in which each loop advances the
// source and the target by a fixed distance. A back end needs one routine for all of them.

#include <array>
#include <cstdint>

#include "graph/shape.h"

namespace circlet {

// All distances are in elements. With no loops, it copies one element.
struct StridedCopy {
  struct Loop {
    int64_t count;
    int64_t source_stride;  // 0 repeats, and a negative one reverses.
    int64_t target_stride;
  };

  int64_t source_offset = 0;
  int64_t target_offset = 0;
  int depth = 0;
  std::array<Loop, 2 * kMaxRank> loops{};  // Outermost first. TILE needs two for each axis.

  // Adds an inner loop. One of a single turn is dropped, and one that continues the loop around it
  // is merged into that.
  void Nest(int64_t count, int64_t source_stride, int64_t target_stride);
  // Adds an inner loop to a nest that fills its target in order.
  void NestDense(int64_t count, int64_t source_stride);
  // With source and target exchanged.
  StridedCopy Inverse() const;
  int64_t elements() const;
  // Whether it copies one run of neighbouring elements.
  bool contiguous() const;
};

// A regular selection from a tensor: along each axis, `size` indices from `begin`, `step` apart.
struct Region {
  Shape size;  // Of the tensor's rank.
  std::array<int64_t, kMaxRank> begin{};
  std::array<int64_t, kMaxRank> step = {1, 1, 1, 1, 1, 1, 1, 1};
};

// From a region of `tensor` to a dense tensor of the region's size.
StridedCopy Extraction(const Shape& tensor, const Region& region);

// From a dense tensor of the region's size to that region of `tensor`. The steps must be positive.
// Elements that would fall outside `tensor` are left out.
StridedCopy Insertion(const Shape& tensor, const Region& region);

}  // namespace circlet
