#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>

#include "base/function.h"
#include "graph/shape.h"

namespace circlet::ref {

// Visits the elements of a shape in order, together with those of up to three smaller tensors that
// broadcast to it. Neighbouring axes that behave alike are merged, so rows are as long as can be.
class BroadcastWalk {
 public:
  static constexpr int kMaxParts = 3;
  using PerPart = std::array<int64_t, kMaxParts>;

  struct Row {
    int64_t start = 0;  // In the whole shape.
    int64_t length = 0;
    PerPart offset{};
    PerPart step{};  // 1, or 0 where the part repeats.

    int64_t Index(int part, int64_t i) const { return offset[part] + i * step[part]; }
  };

  BroadcastWalk(const Shape& whole, std::initializer_list<Shape> parts);

  void ForEachRow(FunctionRef<void(Row)> visit) const;

 private:
  struct Axis {
    int64_t size = 1;
    PerPart stride{};
  };

  std::array<Axis, kMaxRank> axes_;  // The innermost comes first.
  int rank_ = 0;
  int64_t elements_;
};

}  // namespace circlet::ref
