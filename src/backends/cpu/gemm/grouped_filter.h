#pragma once

#include <vector>

#include "backends/cpu/gemm/convolver.h"

namespace circlet::cpu {

// The packed weights of a convolution whose channels may fall into groups. Groups with too few
// outputs to fill a vector are merged, with zeros between them: that takes no more instructions,
// and the input is then staged in longer runs.
struct GroupedFilter {
  // `window` is over the channels of one of `group_count` groups.
  GroupedFilter(Isa isa, const FilterSource& source, const ImageWindow& window, Index group_count);

  const FilterShape& shape() const { return groups[0].shape; }
  Index columns() const { return shape().columns * std::ssize(groups); }
  // For one group of an image of unsigned bytes.
  Convolver MakeConvolver(Isa isa, ImageWindow window) const;

  Index channels;  // Of the input, in each group.
  std::vector<PackedFilter> groups;
};

}  // namespace circlet::cpu
