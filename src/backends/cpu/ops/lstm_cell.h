// The element-wise part of a float LSTM: from the gates' sums to the new cell and the hidden state.
#pragma once

#include <array>
#include <vector>

#include "backends/cpu/kernels/float_row.h"
#include "backends/cpu/kernels/map.h"
#include "backends/cpu/machine/isa.h"
#include "ops/sequence/lstm.h"

namespace circlet::cpu::general {

// The values of a constant float32 or symmetric int8 vector. None if it is absent.
std::vector<float> RealValuesOf(const Operand* vector);

class LstmCell {
 public:
  LstmCell(const LstmOptions& options, const LstmPass& pass, Isa isa);

  // `sums` are those of GatesOf(pass), and are overwritten.
  void Update(float* sums, float* cell, float* hidden) const;

 private:
  // Each is optional. The bias is here if it comes after a normalization.
  struct Gate {
    std::vector<float> peephole, norm, bias;
  };

  // `spare` is a vector that may be overwritten.
  void CompleteSums(LstmGateIndex index, float* sums, const float* cell, float* spare) const;

  const MapKernels& map_;
  const RowKernels& rows_;
  Index cells_;
  float clip_;
  std::vector<float> ones_;  // Only where the input gate is 1 - forget.
  std::array<Gate, kLstmGates> gates_;
};

}  // namespace circlet::cpu::general
