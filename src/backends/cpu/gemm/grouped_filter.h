// The constant integer weights of a convolution or matrix product, as bytes under a plain key.
// 8-bit, int16 and dynamic-range layers all pack theirs in this way.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/gemm/convolver.h"
#include "graph/bound_node.h"

namespace circlet::cpu {

// All that decides how a filter is packed. It has no padding, so it can be part of a packing.
struct FilterKey {
  // Along one axis of a transposed convolution. Its outputs fall into `stride` phases, each of
  // which sees every stride-th tap. A plain convolution computes them all, as the columns
  // [y phase][x phase][channel].
  struct Phases {
    Index size = 0;  // Of the stored filter; 0 if it is not transposed.
    Index stride = 1;
  };

  // The weights are [columns, y taps, x taps, channels], or with `input_major` have the columns
  // last. `window` is over the channels of one of the `groups`.
  static FilterKey Of(Isa isa, const TensorType& weights, bool input_major, Index columns,
                      const ImageWindow& window, Index groups);

  Index isa;
  Index columns, groups, channels;
  Index y_taps, x_taps, x_dilated;
  Index input_major;
  // As in FilterSource.
  Index is_signed, zero_point, bits, few_pixels;
  Index favors_clipping = false, signed_input = false;
  Phases y_phases = {}, x_phases = {};
};

// Groups with too few columns to fill a vector are merged, with zeros between them: that takes no
// more instructions, and the input is then staged in longer runs. Below, a group is a merged one.
class GroupedFilter {
 public:
  explicit GroupedFilter(const FilterKey& key);

  const FilterKey& key() const { return key_; }
  const FilterShape& shape() const { return shape_; }  // Of one group.
  Index groups() const { return groups_; }
  Index channels() const { return key_.channels * merged_; }  // Of the input, in each group.
  Index columns() const { return key_.columns; }
  // Threads share out the columns in multiples of this.
  Index block_columns() const {
    return groups() > 1 ? shape_.columns : shape_.layout.panel_columns();
  }
  // The length of an array with a value for each column, and whole vectors for each group.
  Index slots() const { return groups() * shape_.padded_columns(); }
  Index SlotOf(Index column) const {
    return column / shape_.columns * shape_.padded_columns() + column % shape_.columns;
  }

  // A multiple of kAlignment.
  uint64_t bytes() const { return groups() * GroupBytes(); }
  // Also gives each slot's sum of weights less their zero point.
  void Pack(const Operand& weights, std::byte* packed, int32_t* sums) const;
  const int8_t* Weights(const std::byte* packed, Index group) const {
    return reinterpret_cast<const int8_t*>(packed + group * GroupBytes());
  }

  // For one group of a dense image.
  Convolver MakeConvolver(ImageWindow window, bool signed_input) const;

  // Calls work(group, its panels) for whole blocks of columns.
  template <typename Work>
  void ForEachGroup(Interval columns, const Work& work) const {
    const Index block = block_columns();
    if (groups() == 1)
      return work(0, {ShiftDown(columns.begin, block), ShiftUp(columns.end, block)});
    const Interval blocks = {columns.begin / block, DivideUp(columns.end, block)};
    for (Index group = blocks.begin; group < blocks.end; ++group) work(group, {0, shape_.panels()});
  }

 private:
  Index GroupBytes() const { return RoundUp(shape_.bytes(), kAlignment); }
  FilterSource SourceOf(const uint8_t* data, Index merged) const;

  FilterKey key_;
  Index merged_;
  Index groups_;
  FilterShape shape_;
};

}  // namespace circlet::cpu
