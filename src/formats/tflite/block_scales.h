#pragma once

// Quantization whose scales and zero points are tensors of their own, with a value for each block.

#include <vector>

#include "formats/tflite/source.h"
#include "graph/graph.h"

namespace circlet::tflite {

struct BlockScales {
  std::vector<int64_t>
      block;  // Its size along each axis. The last one on an axis may be cut short.
  const Tensor* scales = nullptr;
  const Tensor* zero_points = nullptr;  // Null if they are all 0. They may be fractions.
};

// Sets the tensor's quantization. A Quantization has whole zero points and blocks within a row, so
// a constant that it cannot describe, or only at a scale for every few values, is decoded to
// float32 instead. Any other such tensor becomes opaque.
void ApplyBlockScales(const BlockScales& blocks, Source& source, Graph& graph, Tensor& tensor);

}  // namespace circlet::tflite
