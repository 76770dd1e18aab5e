#include "layout.h"

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "graph/shape.h"
#include "status.h"

namespace circlet::litert_c {

LiteRtLayout LayoutOf(std::span<const int64_t> shape) {
  RequireSupported(shape.size() <= LITERT_TENSOR_MAX_RANK, "a layout cannot have rank {}",
                   shape.size());
  LiteRtLayout layout{};
  layout.rank = shape.size();
  std::ranges::copy(shape, layout.dimensions);
  return layout;
}

std::span<const int32_t> DimsOf(const LiteRtLayout& layout) {
  const size_t rank = layout.rank;
  RequireArgument(rank <= LITERT_TENSOR_MAX_RANK, "a layout cannot have rank {}", rank);
  return {layout.dimensions, rank};
}

}  // namespace circlet::litert_c

using circlet::litert_c::DimsOf;
using circlet::litert_c::Get;

LiteRtStatus LiteRtGetNumLayoutElements(const LiteRtLayout* layout, size_t* num_elements) {
  return Get(layout, num_elements, [](const LiteRtLayout& given) {
    const std::span<const int32_t> dims = DimsOf(given);
    circlet::RequireArgument(std::ranges::all_of(dims, [](int size) { return size >= 0; }),
                             "the layout has a size that is left open");
    return circlet::Shape(std::vector<int64_t>(dims.begin(), dims.end())).elements();
  });
}

LiteRtStatus LiteRtIsSameLayout(const LiteRtLayout* a, const LiteRtLayout* b, bool* same) {
  return Get(a ? b : nullptr, same, [&](const LiteRtLayout&) {
    return std::ranges::equal(DimsOf(*a), DimsOf(*b)) && a->has_strides == b->has_strides &&
           (!a->has_strides || std::equal(a->strides, a->strides + a->rank, b->strides));
  });
}
