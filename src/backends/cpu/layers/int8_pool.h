// 8-bit maximum and average pooling.
#pragma once

#include "backends/cpu/kernels/int8_pool.h"
#include "backends/cpu/layers/row_layer.h"

namespace circlet::cpu {

class PoolLayer final : public RowLayer {
 public:
  enum class Kind { kMax, kAverage };

  // Padding takes no part. An average's windows all meet the input.
  PoolLayer(Isa isa, Kind kind, const ImageWindow& window, bool is_signed, const ByteRange& range);

  LayerPlan plan() const override;
  void Run(const LayerCall& call) const override;

 private:
  void AverageLargeWindows(const PixelWindows& windows, int32_t* sums, uint8_t* out) const;

  const PoolKernels& kernels_;
  Kind kind_;
  ImageWindow window_;
  bool is_signed_;
  ByteRange range_;
  Index lanes_;
};

}  // namespace circlet::cpu
