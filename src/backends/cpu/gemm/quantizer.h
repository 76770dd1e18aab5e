#pragma once

#include <cstdint>

#include "backends/cpu/kernels/quantize.h"
#include "backends/cpu/machine/isa.h"
#include "backends/cpu/machine/tasks.h"
#include "ops/nn/hybrid.h"
#include "ops/nn/weights.h"

namespace circlet::cpu::hybrid {

// Each byte is chosen.Quantize(value) + 128.
void QuantizeToBytes(const QuantizeKernels& kernels, const RowQuantization& chosen,
                     const float* values, Index count, uint8_t* bytes);

// Quantizes each row of a step's input as QuantizeRow does, but to uint8, into scratch memory.
class Quantizer {
 public:
  Quantizer(const WeightedOperands& operands, Index rows, Isa isa, PlanBuilder& builder);

  void Run(StepContext& context) const;

  const QuantizeKernels& kernels() const { return kernels_; }
  const uint8_t* bytes(Index row) const { return bytes_.data<uint8_t>() + row * length_; }
  // One for each row. They stay in scratch memory until the step ends.
  float* scales() const { return scales_.data<float>(); }
  int32_t* zero_points() const { return zero_points_.data<int32_t>(); }

 private:
  Interval Piece(Index piece) const;
  void Quantize(Index piece, Range<float> range) const;

  const QuantizeKernels& kernels_;
  bool asymmetric_;
  Index length_;
  Index row_pieces_;  // More than 1 where there are too few rows for the threads.
  Tasks tasks_;
  Buffer input_, bytes_, scales_, zero_points_, ranges_;
};

}  // namespace circlet::cpu::hybrid
