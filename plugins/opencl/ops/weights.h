#pragma once

#include "builder.h"

namespace circlet::opencl {

// The operands of a convolution or a fully connected layer, by role.
struct Weighted {
  explicit Weighted(const Node& node);

  const Node& node;
  const Tensor& input;
  const Tensor& weights;
  const Tensor* bias;
  bool depthwise;
  bool transposed;
  int64_t channels;  // Of the output.
};

// Binds `weights` as rows of `pitch` output channels, less their zero points, then `bias` and, if
// quantized, `multipliers` for as many.
void BindWeights(const Weighted& operands, int64_t pitch, Kernel& kernel, Builder& builder);

}  // namespace circlet::opencl
