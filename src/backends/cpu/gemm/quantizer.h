// Quantizes the float input of a dynamic-range product as it runs.
#pragma once

#include <cstdint>

#include "backends/cpu/kernels/quantize.h"
#include "ops/nn/hybrid.h"
#include "ops/nn/weights.h"

namespace circlet::cpu::hybrid {

// Whether the input of this product may be quantized. It always gets a zero point, whatever the
// model says: that halves the error on inputs of one sign.
bool QuantizesInput(const WeightedOperands& operands);

// Each byte is chosen.Quantize(value), plus 128 unless `is_signed`.
void QuantizeToBytes(const QuantizeKernels& kernels, const RowQuantization& chosen,
                     const FloatRuns& values, bool is_signed, uint8_t* bytes);

}  // namespace circlet::cpu::hybrid
