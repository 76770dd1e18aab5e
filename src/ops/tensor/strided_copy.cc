#include "ops/tensor/strided_copy.h"

#include <algorithm>
#include <utility>

#include "base/checked.h"

namespace circlet {

void StridedCopy::Nest(int64_t count, int64_t source_stride, int64_t target_stride) {
  if (count == 1) return;
  if (depth > 0) {
    Loop& outer = loops[depth - 1];
    if (outer.source_stride == count * source_stride &&
        outer.target_stride == count * target_stride) {
      outer = {outer.count * count, source_stride, target_stride};
      return;
    }
  }
  loops[depth++] = {count, source_stride, target_stride};
}

void StridedCopy::NestDense(int64_t count, int64_t source_stride) {
  for (int i = 0; i < depth; ++i) loops[i].target_stride *= count;
  Nest(count, source_stride, 1);
}

StridedCopy StridedCopy::Inverse() const {
  StridedCopy inverse = *this;
  std::swap(inverse.source_offset, inverse.target_offset);
  for (Loop& loop : inverse.loops) std::swap(loop.source_stride, loop.target_stride);
  return inverse;
}

int64_t StridedCopy::elements() const {
  int64_t count = 1;
  for (int i = 0; i < depth; ++i) count *= loops[i].count;
  return count;
}

bool StridedCopy::contiguous() const {
  return depth == 0 || (depth == 1 && loops[0].source_stride == 1 && loops[0].target_stride == 1);
}

StridedCopy Extraction(const Shape& tensor, const Region& region) {
  const auto strides = tensor.Strides();
  StridedCopy copy;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    copy.source_offset += region.begin[axis] * strides[axis];
    copy.NestDense(region.size[axis], region.step[axis] * strides[axis]);
  }
  return copy;
}

StridedCopy Insertion(const Shape& tensor, const Region& region) {
  const auto source_strides = region.size.Strides();
  const auto target_strides = tensor.Strides();
  StridedCopy copy;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    const int64_t begin = region.begin[axis];
    const int64_t step = region.step[axis];
    const auto count_below = [&](int64_t limit) {
      return std::min(region.size[axis], CeilDiv(std::max<int64_t>(limit - begin, 0), step));
    };
    const int64_t first = count_below(0);
    const int64_t count = count_below(tensor[axis]) - first;
    if (count == 0) return {.depth = 1};  // One loop of no turns.
    copy.source_offset += first * source_strides[axis];
    copy.target_offset += (begin + first * step) * target_strides[axis];
    copy.Nest(count, source_strides[axis], step * target_strides[axis]);
  }
  return copy;
}

}  // namespace circlet
