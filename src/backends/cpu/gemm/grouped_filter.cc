#include "backends/cpu/gemm/grouped_filter.h"

#include <algorithm>

namespace circlet::cpu {
namespace {

// As [column][tap][merged groups][channel].
AlignedArray<uint8_t> Merge(const FilterSource& source, Index channels, Index group_columns,
                            Index merged) {
  const Index depth = source.segments * source.segment_length;
  AlignedArray<uint8_t> weights(source.columns * depth * merged);
  std::fill(weights.begin(), weights.end(), source.format.zero_byte());
  for (Index column = 0; column < source.columns; ++column) {
    uint8_t* to = &weights[column * depth * merged + column / group_columns % merged * channels];
    for (Index k = 0; k < depth; ++k) {
      to[k / channels * channels * merged + k % channels] =
          source.data[column * source.column_stride + k * source.element_stride];
    }
  }
  return weights;
}

}  // namespace

GroupedFilter::GroupedFilter(Isa isa, const FilterSource& source, const ImageWindow& window,
                             Index group_count) {
  const Index group_columns = source.columns / group_count;
  Index merged = std::clamp<Index>(DotLayoutOf(isa).lanes / group_columns, 1, group_count);
  while (group_count % merged != 0) --merged;
  channels = window.channels * merged;

  FilterSource part = source;
  AlignedArray<uint8_t> weights;
  if (merged > 1) {
    weights = Merge(source, window.channels, group_columns, merged);
    part = FilterSource::Of(weights.data(), source.format, 0, {window.y, window.x, channels});
  }
  part.columns = group_columns * merged;
  const uint8_t* const first = part.data;
  for (Index column = 0; column < source.columns; column += part.columns) {
    part.data = first + column * part.column_stride;
    groups.emplace_back(isa, part);
  }
}

Convolver GroupedFilter::MakeConvolver(Isa isa, ImageWindow window) const {
  window.channels = channels;
  return {isa, window, /*signed_input=*/false, shape(), channels * std::ssize(groups)};
}

}  // namespace circlet::cpu
