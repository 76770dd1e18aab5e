#include "ops/math/conversion.h"

namespace circlet {
namespace {

void RequireDequantizable(const Operand& input) {
  if (!TypeSet{kHalfTypes, DataType::kFloat32}.Contains(input.dtype)) RequireScales(input, "input");
}

int64_t ExpectedScaleCount(const TensorType& tensor, std::string_view role) {
  const Quantization& quantization = *tensor.quantization;
  if (quantization.block_size != 0) {
    Require(quantization.block_size > 0 && tensor.shape.back() % quantization.block_size == 0,
            "the {} {} does not divide into blocks of {}", role, tensor, quantization.block_size);
    return tensor.elements() / quantization.block_size;
  }
  return tensor.per_channel() ? tensor.shape[tensor.shape.Axis(quantization.axis)] : 1;
}

}  // namespace

void RequireScales(const TensorType& tensor, std::string_view role) {
  Require(tensor.quantized(), "the {} is {} with no quantization parameters", role, tensor);
  const int64_t count = std::ssize(tensor.quantization->scales);
  const int64_t expected = ExpectedScaleCount(tensor, role);
  Require(count == expected, "the {} {} has {} scales; expected {}", role, tensor, count, expected);
  for (int64_t i = 0; i < count; ++i) {
    Require(std::isfinite(tensor.scale(i)), "the {} has scale {}", role, tensor.scale(i));
  }
}

int64_t ScaleRun(const TensorType& tensor) {
  if (!tensor.per_channel()) return tensor.elements();
  if (tensor.quantization->block_size != 0) return tensor.quantization->block_size;
  return tensor.shape.Product(tensor.shape.Axis(tensor.quantization->axis) + 1, tensor.rank());
}

Multiplier RequantizeMultiplier(const TensorType& input, const TensorType& output) {
  return QuantizeMultiplier(double{input.scale()} / output.scale());
}

void Cast::Fields(FieldList& field) {
  // The tensors state their own types.
  field.Ignore("in_data_type");
  field.Ignore("out_data_type");
}

Shapes Cast::Infer(const BoundNode& node) const {
  node.RequireCounts(1, 1);
  node.Output(0, kPlainTypes);
  return node.Input(0, kTypes).shape;
}

Shapes Quantize::Infer(const BoundNode& node) const {
  node.RequireCounts(1, 1);
  const Operand& input = node.Input(0, kTypes);
  const TypeSet packed = input.dtype == DataType::kFloat32 ? kPackedTypes : TypeSet();
  TensorType output = node.Output(0, {kQuantizedTypes, DataType::kInt32, packed});
  output.shape = input.shape;
  if (input.dtype == DataType::kFloat32) {
    RequireScales(output, "output");
    for (const float scale : output.quantization->scales) {
      Require(scale >= 0, "the output has scale {}, which is negative", scale);
    }
  } else {
    RequirePerTensor(input, "input");
    RequirePerTensor(output, "output");
    RequantizeMultiplier(input, output);
  }
  return input.shape;
}

Shapes Dequantize::Infer(const BoundNode& node) const {
  node.RequireCounts(1, 1);
  RequireDequantizable(node.Input(0, kTypes));
  node.Output(0, DataType::kFloat32);
  return node.Input(0).shape;
}

void FakeQuant::Fields(FieldList& field) {
  field("min", min);
  field("max", max);
  field("num_bits", num_bits);
  field("narrow_range", narrow_range);
}

Shapes FakeQuant::Infer(const BoundNode& node) const {
  node.RequireCounts(1, 1);
  Require(num_bits >= 2 && num_bits <= 16, "num_bits is {}; expected 2 to 16", num_bits);
  Require(min < max && std::isfinite(max - min), "[{}, {}] is not a range", min, max);
  node.Output(0, kTypes);
  return node.Input(0, kTypes).shape;
}

void NumericVerify::Fields(FieldList& field) {
  field("tolerance", tolerance);
  field("log_if_failed", log_if_failed);
}

Shapes NumericVerify::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  const Operand& input = node.Input(0, kTypes);
  RequireDequantizable(input);
  const Operand& reference = node.Input(1, DataType::kFloat32);
  Require(reference.elements() == input.elements(), "input 1 is {}, but input 0 is {}", reference,
          input);
  node.Output(0, DataType::kFloat32);
  return input.shape;
}

}  // namespace circlet
