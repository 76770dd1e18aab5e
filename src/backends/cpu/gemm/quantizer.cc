#include "backends/cpu/gemm/quantizer.h"

#include <algorithm>
#include <cmath>

namespace circlet::cpu::hybrid {

bool QuantizesInput(const WeightedOperands& operands) {
  if (operands.arithmetic() == Arithmetic::kHybrid) return true;
  const Operand& weights = operands.weights;
  if (weights.dtype != DataType::kInt2 || operands.input.dtype != DataType::kFloat32 ||
      operands.weight_only)
    return false;
  const Quantization& quantization = *weights.quantization;
  return quantization.block_size == 0 &&
         std::ranges::all_of(quantization.zero_points, [](int32_t zero) { return zero == 0; });
}

void QuantizeToBytes(const QuantizeKernels& kernels, const RowQuantization& chosen,
                     const FloatRuns& values, bool is_signed, uint8_t* bytes) {
  if (std::isfinite(chosen.scale) && std::isfinite(chosen.inverse_scale)) {
    return kernels.quantize(values, chosen.inverse_scale, chosen.zero_point, is_signed, bytes);
  }
  for (Index i = 0; i < values.runs * values.count; ++i) {
    const float value = values.data[i / values.count * values.stride + i % values.count];
    bytes[i] = static_cast<uint8_t>(chosen.Quantize(value) + (is_signed ? 0 : 128));
  }
}

}  // namespace circlet::cpu::hybrid
