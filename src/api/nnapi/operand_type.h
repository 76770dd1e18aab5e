#pragma once

#include <android/NeuralNetworks.h>

#include <cstdint>
#include <span>
#include <vector>

#include "graph/tensor_type.h"

namespace circlet::nnapi {

// A checked ANeuralNetworksOperandType.
struct OperandType {
  int32_t code = 0;
  std::vector<int64_t> dims;  // 0 where unknown. Empty for a scalar, or a tensor of unknown rank.
  float scale = 0;
  int32_t zero_point = 0;

  static OperandType From(const ANeuralNetworksOperandType& type);

  bool is_tensor() const;
  DataType dtype() const;
  bool fully_known() const;
  size_t bytes() const;  // Once it is fully known.

  bool SameElements(const OperandType& other) const;
  // Whether `shape` agrees with every dimension that is known.
  bool Admits(std::span<const int64_t> shape) const;
  // Learns the dimensions that `other` knows. Throws if the two disagree.
  void Merge(const OperandType& other);
};

}  // namespace circlet::nnapi
