#include "backends/cpu/quant/packed_filter.h"

#include <algorithm>
#include <cstring>

namespace circlet::cpu {
namespace {

// Widening a panel takes as long as multiplying two rows by it. Filters up to this many weights
// are kept widened instead, since they belong to the layers where that would show.
constexpr Index kMaxWidenedWeights = 16 * 1024;

// Source columns are transposed this many groups at a time, so that the target stays in L1.
constexpr Index kGroupsAtOnce = 64;

template <int kGroup>
void CopyGroups(const uint8_t* from, Index groups, uint8_t flip, int8_t* to, Index to_stride) {
  const uint32_t flips = flip * 0x01010101u;
  for (Index g = 0; g < groups; ++g) {
    uint32_t group = 0;
    std::memcpy(&group, from + g * kGroup, kGroup);
    group ^= flips;
    std::memcpy(to + g * to_stride, &group, kGroup);
  }
}

// Packs some groups of one segment of one column; `to` is the place of the segment's first group.
void PackGroups(const FilterShape& shape, const FilterSource& source, const uint8_t* from,
                Interval groups, int8_t* to, Index to_stride) {
  const int group = shape.layout.group;
  const uint8_t flip = source.format.is_signed ? 0 : 0x80;
  Index g = groups.begin;
  if (!shape.widened && source.element_stride == 1) {
    const Index whole = std::min(groups.end, source.segment_length / group) - g;
    (group == 4 ? CopyGroups<4> : CopyGroups<2>)(from + g * group, whole, flip, to + g * to_stride,
                                                 to_stride);
    g += whole;
  }
  for (; g < groups.end; ++g) {
    for (int i = 0; i < group; ++i) {
      // Padding holds the zero point, so whatever input it meets adds nothing.
      const Index k = g * group + i;
      const int weight =
          k < source.segment_length ? source.format.Centered(from[k * source.element_stride]) : 0;
      if (shape.widened) {
        const auto word = static_cast<int16_t>(weight);
        std::memcpy(to + g * to_stride + 2 * i, &word, sizeof(word));
      } else {
        to[g * to_stride + i] = static_cast<int8_t>(weight + shape.zero_point);
      }
    }
  }
}

void PackPanel(const FilterShape& shape, const FilterSource& source, Interval columns, int8_t* to) {
  const Index group_bytes = shape.widened ? 4 : shape.layout.group;
  const Index width = RoundUp(columns.size(), shape.layout.lanes);
  const Index stride = width * group_bytes;
  const Index filled = width == columns.size() ? shape.segments * shape.segment_groups : 0;
  std::memset(to + filled * stride, 0, (shape.column_groups - filled) * stride);
  for (Index segment = 0; segment < shape.segments; ++segment) {
    const uint8_t* from = source.data + segment * source.segment_length * source.element_stride;
    for (Index g = 0; g < shape.segment_groups; g += kGroupsAtOnce) {
      const Interval groups = {g, std::min(g + kGroupsAtOnce, shape.segment_groups)};
      for (Index c = 0; c < columns.size(); ++c) {
        PackGroups(shape, source, from + (columns.begin + c) * source.column_stride, groups,
                   to + c * group_bytes, stride);
      }
    }
    to += shape.segment_groups * stride;
  }
}

int32_t SumColumn(const FilterSource& source, Index column) {
  const uint8_t* from = source.data + column * source.column_stride;
  const Index count = source.segments * source.segment_length;
  const uint8_t flip = source.format.is_signed ? 0x80 : 0;
  uint32_t sum = 0;
  Index i = 0;
  // A fixed count of bytes whose sum fits 16 bits, which compilers vectorize.
  constexpr Index kRun = 32;
  for (; source.element_stride == 1 && i + kRun <= count; i += kRun) {
    uint16_t part = 0;
    for (Index j = 0; j < kRun; ++j) part += static_cast<uint8_t>(from[i + j] ^ flip);
    sum += part;
  }
  for (; i < count; ++i) sum += from[i * source.element_stride] ^ flip;
  return static_cast<int32_t>(sum - count * (source.format.zero_point + flip));
}

DotLayout ChooseLayout(Isa isa, const FilterSource& source) {
  DotLayout layout = DotLayoutOf(isa);
  layout.clips = layout.group == 2 && source.favors_clipping;
  if (layout.clips) layout.group = 4;
  return layout;
}

}  // namespace

FilterSource FilterSource::Of(const void* data, ByteFormat format, Index columns,
                              const ImageWindow& window) {
  const Index adjacent = window.x.dilation == 1 ? window.x.size : 1;
  const Index taps = window.y.size * window.x.size;
  return {.data = static_cast<const uint8_t*>(data),
          .format = format,
          .columns = columns,
          .segments = taps / adjacent,
          .segment_length = adjacent * window.channels,
          .column_stride = taps * window.channels};
}

FilterShape::FilterShape(Isa isa, const FilterSource& source)
    : layout(ChooseLayout(isa, source)),
      columns(source.columns),
      segments(source.segments),
      segment_groups(DivideUp(source.segment_length, layout.group)),
      column_groups(RoundUp(segments * segment_groups, isa == Isa::kAmx ? kTileGroups : 1)),
      zero_point(source.format.zero_point - (source.format.is_signed ? 0 : 128)),
      widened(layout.group == 2 && 2 * column_groups * columns <= kMaxWidenedWeights) {}

void PackFilter(const FilterShape& shape, const FilterSource& source, int8_t* packed,
                int32_t* weight_sums) {
  for (Index first = 0; first < shape.columns; first += shape.layout.panel_columns()) {
    const Interval columns = {first, std::min(first + shape.layout.panel_columns(), shape.columns)};
    PackPanel(shape, source, columns, packed + first * shape.column_bytes());
    for (Index c = columns.begin; c < columns.end; ++c) weight_sums[c] = SumColumn(source, c);
  }
}

PackedFilter::PackedFilter(Isa isa, const FilterSource& source)
    : shape(isa, source), bytes(shape.bytes()), weight_sums(shape.padded_columns()) {
  PackFilter(shape, source, reinterpret_cast<int8_t*>(bytes.data()), weight_sums.data());
}

}  // namespace circlet::cpu
