#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "backends/cpu/kernels/widen.h"
#include "backends/cpu/machine/isa.h"
#include "graph/tensor_type.h"

namespace circlet::cpu::general {

// Gives what DecodeWeights does, a vector at a time.
class Decoder {
 public:
  static bool Takes(const TensorType& type);
  Decoder(const TensorType& type, Isa isa);

  // The real values of the elements from `first` on.
  void Run(const std::byte* data, Index first, std::span<float> values) const;

 private:
  void Unpack(const std::byte* data, Index first, Index count, Index group, float* values) const;

  TensorType type_;
  const WidenKernels* kernels_;
  Index run_ = 0;  // Of neighbours that share a scale; 0 if the type has no separate scales.
  std::array<std::array<int8_t, 4>, 256> unpacked_{};  // The values in each byte of a packed type.
};

}  // namespace circlet::cpu::general
