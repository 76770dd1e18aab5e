// An 8-bit convolution or fully connected layer with constant weights.
#pragma once

#include <vector>

#include "backends/cpu/gemm/channel_constants.h"
#include "backends/cpu/gemm/convolver.h"
#include "backends/cpu/layers/row_layer.h"

namespace circlet::cpu {

// What does not depend on the image's size.
struct ConvWeights {
  // `source` lists the columns of all groups.
  ConvWeights(Isa isa, const FilterSource& source, Index group_count,
              const LayerArithmetic& arithmetic);

  struct Group {
    PackedFilter filter;
    ChannelConstants constants;
  };
  std::vector<Group> groups;
  ByteFormat input;
};

class ConvLayer final : public RowLayer {
 public:
  // The window's channels are those of one group. `weights` must outlive the layer.
  ConvLayer(Isa isa, const ImageWindow& window, const ConvWeights& weights);

  LayerPlan plan() const override;
  void Run(const LayerCall& call) const override;
  std::unique_ptr<RowLayer> Flattened(Index batches) const override;

 private:
  const FilterShape& shape() const { return weights_.groups[0].filter.shape; }
  Index group_count() const { return static_cast<Index>(weights_.groups.size()); }
  void RunGroup(const LayerCall& call, Index group, Interval panels) const;

  Isa isa_;
  ImageWindow window_;
  const ConvWeights& weights_;
  Convolver convolver_;
};

}  // namespace circlet::cpu
