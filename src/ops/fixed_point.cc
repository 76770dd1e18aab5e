#include "ops/fixed_point.h"

#include <cmath>

#include "base/error.h"

namespace circlet {

Multiplier QuantizeMultiplier(double real) {
  Require(std::abs(real) < 0x1p31 - 1,
          "the scales give a rescaling factor of {}, which is out of range", real);
  int shift = 0;
  const double scaled = std::frexp(real, &shift) * 0x1p31;
  auto mantissa = static_cast<int64_t>(scaled + std::copysign(0.5, scaled));  // A quick llround.
  if (mantissa == int64_t{1} << 31) {
    mantissa /= 2;
    ++shift;
  }
  if (shift < -31) return {};
  return {static_cast<int32_t>(mantissa), shift};
}

Range<int32_t> RangeOf(DataType type) {
  switch (type) {
    case DataType::kInt2:
      return {-2, 1};
    case DataType::kInt4:
      return {-8, 7};
    case DataType::kUint4:
      return {0, 15};
    case DataType::kInt8:
      return {INT8_MIN, INT8_MAX};
    case DataType::kUint8:
      return {0, UINT8_MAX};
    case DataType::kInt16:
      return {INT16_MIN, INT16_MAX};
    case DataType::kUint16:
      return {0, UINT16_MAX};
    default:
      return {INT32_MIN, INT32_MAX};
  }
}

void RequirePerTensor(const TensorType& tensor, std::string_view role) {
  Require(tensor.quantized(), "the {} is {} with no quantization parameters", role, tensor);
  RequireSupported(!tensor.per_channel(), "the {} is quantized per channel; expected one scale",
                   role);
  Require(std::isfinite(tensor.scale()) && tensor.scale() > 0,
          "the {} has scale {}; expected a positive number", role, tensor.scale());
  Require(RangeOf(tensor.dtype).Clamp(tensor.zero_point()) == tensor.zero_point(),
          "the {} has zero point {}, which {} cannot hold", role, tensor.zero_point(),
          tensor.dtype);
}

}  // namespace circlet
