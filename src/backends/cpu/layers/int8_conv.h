// An 8-bit convolution or fully connected layer with constant weights.
#pragma once

#include <vector>

#include "backends/cpu/gemm/channel_constants.h"
#include "backends/cpu/gemm/convolver.h"
#include "backends/cpu/layers/byte_stage.h"

namespace circlet::cpu {

// What does not depend on the image's size.
struct ConvWeights {
  // `source` lists the columns of all groups.
  ConvWeights(Isa isa, const FilterSource& source, Index group_count,
              const LayerArithmetic& arithmetic);

  const FilterShape& shape() const { return groups[0].filter.shape; }

  struct Group {
    PackedFilter filter;
    ChannelConstants constants;
  };
  std::vector<Group> groups;
  ByteFormat input;
};

// `weights` must outlive the stage.
StagePtr MakeByteConvStage(Isa isa, const Geometry& geometry, const ConvWeights& weights,
                           const ByteTail& tail);

}  // namespace circlet::cpu
