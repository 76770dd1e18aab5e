#include "backends/cpu/gemm/grouped_filter.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/gemm/operands.h"

namespace circlet::cpu {
namespace {

// As [column][tap][merged groups][channel].
AlignedArray<uint8_t> Merge(const FilterSource& source, const FilterKey& key, Index merged) {
  const Index depth = source.segments * source.segment_length;
  const Index group_columns = key.columns / key.groups, channels = key.channels;
  AlignedArray<uint8_t> weights(key.columns * depth * merged);
  std::fill(weights.begin(), weights.end(), source.format.zero_byte());
  for (Index column = 0; column < key.columns; ++column) {
    uint8_t* to = &weights[column * depth * merged + column / group_columns % merged * channels];
    for (Index k = 0; k < depth; ++k) {
      to[k / channels * channels * merged + k % channels] =
          source.data[column * source.column_stride + k * source.element_stride];
    }
  }
  return weights;
}

// From a transposed convolution's [channel][y][x][input].
AlignedArray<uint8_t> SplitPhases(const uint8_t* stored, const FilterKey& key) {
  const FilterKey::Phases y = key.y_phases, x = key.x_phases;
  const Index depth = key.channels, channels = key.columns / (y.stride * x.stride);
  const Index tall = key.y_taps, wide = key.x_taps;
  AlignedArray<uint8_t> moved(key.columns * tall * wide * depth);
  std::fill(moved.begin(), moved.end(), static_cast<uint8_t>(key.zero_point));
  for (Index i = 0; i < channels * y.size * x.size; ++i) {
    const Index tap_y = i / x.size % y.size;
    const Index tap_x = i % x.size;
    const Index column =
        (tap_y % y.stride * x.stride + tap_x % x.stride) * channels + i / (y.size * x.size);
    const Index tap = (tall - 1 - tap_y / y.stride) * wide + wide - 1 - tap_x / x.stride;
    std::memcpy(&moved[(column * tall * wide + tap) * depth], stored + i * depth, depth);
  }
  return moved;
}

Index GroupsToMerge(const FilterKey& key) {
  const Index lanes = DotLayoutOf(static_cast<Isa>(key.isa)).lanes;
  Index merged = std::clamp<Index>(lanes / (key.columns / key.groups), 1, key.groups);
  while (key.groups % merged != 0) --merged;
  return merged;
}

}  // namespace

FilterKey FilterKey::Of(Isa isa, const TensorType& weights, bool input_major, Index columns,
                        const ImageWindow& window, Index groups) {
  const ByteFormat format = FormatOf(weights);
  return {.isa = static_cast<Index>(isa),
          .columns = columns,
          .groups = groups,
          .channels = window.channels,
          .y_taps = window.y.size,
          .x_taps = window.x.size,
          .x_dilated = window.x.dilation != 1,
          .input_major = input_major,
          .is_signed = format.is_signed,
          .zero_point = format.zero_point,
          .bits = format.zero_point == 0 ? WeightBits(weights.dtype) : 8,
          .few_pixels = Has(isa, Feature::kAmxInt8) && FillsFewTiles(window)};
}

GroupedFilter::GroupedFilter(const FilterKey& key)
    : key_(key),
      merged_(GroupsToMerge(key)),
      groups_(key.groups / merged_),
      shape_(static_cast<Isa>(key.isa), SourceOf(nullptr, merged_)) {}

// Of the first group. Merging leaves the columns first.
FilterSource GroupedFilter::SourceOf(const uint8_t* data, Index merged) const {
  const Index adjacent = key_.x_dilated ? 1 : key_.x_taps, taps = key_.y_taps * key_.x_taps;
  const bool input_major = key_.input_major && merged == 1;
  return {.data = data,
          .format = {key_.is_signed != 0, static_cast<int>(key_.zero_point)},
          .columns = key_.columns / key_.groups * merged,
          .segments = taps / adjacent,
          .segment_length = adjacent * key_.channels * merged,
          .column_stride = input_major ? 1 : taps * key_.channels * merged,
          .element_stride = input_major ? key_.columns : 1,
          .favors_clipping = key_.favors_clipping != 0,
          .signed_input = key_.signed_input != 0,
          .few_pixels = key_.few_pixels != 0,
          .bits = static_cast<int>(key_.bits)};
}

void GroupedFilter::Pack(const Operand& weights, std::byte* packed, int32_t* sums) const {
  const WeightBytes stored(weights);
  const uint8_t* data = stored.data();
  AlignedArray<uint8_t> moved;
  if (key_.y_phases.size != 0) data = (moved = SplitPhases(data, key_)).data();
  if (merged_ > 1) data = (moved = Merge(SourceOf(data, 1), key_, merged_)).data();
  FilterSource source = SourceOf(data, merged_);
  for (Index group = 0; group < groups(); ++group) {
    source.data = data + group * source.columns * source.column_stride;
    PackFilter(shape_, source, reinterpret_cast<int8_t*>(packed + group * GroupBytes()),
               sums + group * shape_.padded_columns());
  }
}

Convolver GroupedFilter::MakeConvolver(ImageWindow window, bool signed_input) const {
  window.channels = channels();
  return {static_cast<Isa>(key_.isa), window, signed_input, shape_, channels() * groups()};
}

}  // namespace circlet::cpu
