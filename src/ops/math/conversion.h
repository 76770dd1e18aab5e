#pragma once

#include "graph/bound_node.h"
#include "ops/math/fixed_math.h"
#include "ops/packed.h"

namespace circlet {

// Converts the stored values, whatever their scales. Floats round toward zero, integers wrap, and a
// complex number gives its real part.
struct Cast {
  static constexpr std::string_view kName = "CAST";
  static constexpr TypeSet kTypes = {kPlainTypes, kPackedTypes};

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

// From float32, with one scale or one for each channel or block; or from one scale and integer type
// to another.
struct Quantize {
  static constexpr std::string_view kName = "QUANTIZE";
  static constexpr TypeSet kTypes = {DataType::kFloat32, kQuantizedTypes, DataType::kInt32};
  Shapes Infer(const BoundNode& node) const;
};

// To float32, with one scale, or one for each channel or block. The input is float32 where the
// reader has decoded it already.
struct Dequantize {
  static constexpr std::string_view kName = "DEQUANTIZE";
  static constexpr TypeSet kTypes = {kQuantizedTypes, kIndexTypes, kPackedTypes, kHalfTypes,
                                     DataType::kFloat32};
  Shapes Infer(const BoundNode& node) const;
};

// Rounds floats to a grid of 2^num_bits values over [min, max], moved so that it includes zero.
struct FakeQuant {
  static constexpr std::string_view kName = "FAKE_QUANT";
  static constexpr TypeSet kTypes = DataType::kFloat32;
  float min = 0;
  float max = 0;
  int32_t num_bits = 0;
  bool narrow_range = false;  // One value fewer.

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

// The dequantized input 0 minus the float32 input 1.
struct NumericVerify {
  static constexpr std::string_view kName = "NumericVerify";
  static constexpr TypeSet kTypes = {kQuantizedTypes, DataType::kFloat16};
  static constexpr OpTraits kTraits = {.custom = true};
  float tolerance = 0;         // In steps of input 0.
  bool log_if_failed = false;  // A larger difference then fails the run.

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

// Throws unless the tensor has valid scales and zero points: one, or one for each channel or block.
void RequireScales(const TensorType& tensor, std::string_view role);

// For a tensor that passed RequireScales: element i uses scale number i / ScaleRun % their count.
int64_t ScaleRun(const TensorType& tensor);

// real / scale to nearest, ties away from zero, as a stored value. NaN gives the zero point.
inline int32_t QuantizeValue(float real, float scale, int32_t zero_point, Range<int32_t> range) {
  return RoundToRange(real / scale, zero_point, range);
}

// Between the integer types a QUANTIZE is Rescale(x - input zero point, this) + output zero point.
Multiplier RequantizeMultiplier(const TensorType& input, const TensorType& output);

}  // namespace circlet
