#pragma once

#include <algorithm>

namespace circlet {

struct Box {
  float top, left, bottom, right;

  float Area() const { return (bottom - top) * (right - left); }
};

// Intersection over union, or 0 if a box has no area.
inline float Overlap(const Box& a, const Box& b) {
  if (a.Area() <= 0 || b.Area() <= 0) return 0;
  const float height = std::min(a.bottom, b.bottom) - std::max(a.top, b.top);
  const float width = std::min(a.right, b.right) - std::max(a.left, b.left);
  const float shared = std::max(height, 0.0f) * std::max(width, 0.0f);
  return shared / (a.Area() + b.Area() - shared);
}

}  // namespace circlet
