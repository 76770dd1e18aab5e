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
  int64_t groups;
  int64_t pixels;  // Of the output, or its rows.

  // Whether each output pixel reads just the input pixel at its place.
  bool pointwise() const;
  bool is_small() const { return FewProducts(pixels * weights.elements); }
};

// Binds `weights`, less their zero points, as rows with `pitch` output channels for each group, and
// the bias with them.
void BindWeights(const Weighted& operands, int64_t pitch, Kernel& kernel, Builder& builder);
// What WEIGHTED needs of each channel: its bias, and if quantized its multiplier. With `raw_sums`
// the bias also takes away what the input's zero point adds to each sum.
std::string BiasTable(const Weighted& operands, bool raw_sums);
// Defines the sizes of the product and of its window, if it has one, and binds `input`. That is the
// input of the node before, if that left its work to this one.
void BindInput(const Weighted& operands, Kernel& kernel, Builder& builder);

bool IsSymmetricInt8(const Tensor& weights);

}  // namespace circlet::opencl
