#pragma once

#include "backend_api/buffer.h"
#include "graph/tensor_type.h"

namespace circlet {

// kNhwc wherever the two layouts put the tensor's bytes in the same order.
Layout EffectiveLayout(const TensorType& type, Layout layout);

// Rewrites a tensor of rank 4 into layout `to` from the other one.
class Permutation {
 public:
  Permutation(const TensorType& type, Layout to);
  void Run(const std::byte* source, std::byte* target) const;

 private:
  // Each image is a matrix to transpose.
  size_t images_;
  size_t rows_;
  size_t columns_;
  size_t element_size_;
};

}  // namespace circlet
