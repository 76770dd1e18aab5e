#pragma once

#include <cstdint>

#include "base/error.h"

namespace circlet::ref {

// A box as NNAPI stores it.
struct Corners {
  float x1, y1, x2, y2;

  float width() const { return x2 - x1; }
  float height() const { return y2 - y1; }
  float center_x() const { return (x1 + x2) / 2; }
  float center_y() const { return (y1 + y2) / 2; }

  const Corners& Checked() const {
    RequireValue(x1 <= x2 && y1 <= y2, "box ({}, {}, {}, {}) has a negative size", x1, y1, x2, y2);
    return *this;
  }
};

inline int64_t CheckedImage(int32_t index, int64_t images) {
  RequireValue(index >= 0 && index < images, "there is no image {}: there are {}", index, images);
  return index;
}

}  // namespace circlet::ref
