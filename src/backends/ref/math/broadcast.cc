#include "backends/ref/math/broadcast.h"

namespace circlet::ref {

BroadcastWalk::BroadcastWalk(const Shape& whole, std::initializer_list<Shape> parts)
    : elements_(whole.elements()) {
  PerPart extent = {1, 1, 1};
  for (int from_end = 1; from_end <= whole.rank(); ++from_end) {
    Axis axis = {.size = whole[whole.rank() - from_end]};
    if (axis.size == 1) continue;
    bool merges = rank_ > 0;
    for (size_t p = 0; p < parts.size(); ++p) {
      const Shape& part = parts.begin()[p];
      if (from_end <= part.rank() && part[part.rank() - from_end] != 1) {
        axis.stride[p] = extent[p];
        extent[p] *= axis.size;
      }
      merges = merges && (axis.stride[p] == 0) == (axes_[rank_ - 1].stride[p] == 0);
    }
    if (merges) {
      axes_[rank_ - 1].size *= axis.size;
    } else {
      axes_[rank_++] = axis;
    }
  }
}

void BroadcastWalk::ForEachRow(FunctionRef<void(Row)> visit) const {
  Row row = {.length = axes_[0].size, .step = axes_[0].stride};
  std::array<int64_t, kMaxRank> position{};
  for (; row.start < elements_; row.start += row.length) {
    visit(row);
    for (int a = 1; a < rank_; ++a) {
      const Axis& axis = axes_[a];
      const int64_t move = position[a] + 1 < axis.size ? 1 : -position[a];
      position[a] += move;
      for (int p = 0; p < kMaxParts; ++p) row.offset[p] += move * axis.stride[p];
      if (move == 1) break;
    }
  }
}

}  // namespace circlet::ref
