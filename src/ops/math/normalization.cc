#include "ops/math/normalization.h"

#include <bit>

namespace circlet {
namespace {

const Operand& RowsOf(const BoundNode& node, TypeSet types) {
  const Operand& input = node.Input(0, types);
  Require(input.rank() > 0, "input 0 is a scalar; expected rank 1 or more");
  return input;
}

Shape InferRows(const BoundNode& node, TypeSet types, bool may_widen = false) {
  node.RequireCounts(1, 1);
  const Operand& input = RowsOf(node, types);
  const bool widens = may_widen && k8BitTypes.Contains(input.dtype);
  const Operand& output = node.Output(0, {input.dtype, widens ? DataType::kInt16 : input.dtype});
  if (input.dtype != DataType::kFloat32) {
    RequirePerTensor(input, "input");
    RequirePerTensor(output, "output");
  }
  return input.shape;
}

void RequireChannelValues(const BoundNode& node, int index, int64_t channels) {
  const Operand& values = node.Input(index, DataType::kFloat32);
  Require(values.elements() == channels || values.elements() == 1,
          "input {} is {}; expected one value, or one for each of {} channels", index, values,
          channels);
}

}  // namespace

Shapes Softmax::Infer(const BoundNode& node) const { return InferRows(node, kTypes, true); }

Shapes LogSoftmax::Infer(const BoundNode& node) const { return InferRows(node, kTypes); }

void L2Normalization::Fields(FieldList& field) { field("fused_activation_function", activation); }

Shapes L2Normalization::Infer(const BoundNode& node) const {
  const Shape shape = InferRows(node, kTypes);
  RequireClamp(activation);
  const Operand& output = node.Output();
  if (output.dtype != DataType::kFloat32) {
    const int32_t middle = RangeOf(output.dtype).min + 128;
    RequireSupported(output.scale() == 1.0f / 128 && output.zero_point() == middle,
                     "the output has scale {} and zero point {}; expected 1/128 and {}",
                     output.scale(), output.zero_point(), middle);
  }
  return shape;
}

void LocalResponseNormalization::Fields(FieldList& field) {
  field("radius", radius);
  field("bias", bias);
  field("alpha", alpha);
  field("beta", beta);
}

Shapes LocalResponseNormalization::Infer(const BoundNode& node) const {
  Require(radius >= 0, "radius {} is negative", radius);
  return InferRows(node, kTypes);
}

void InstanceNorm::Fields(FieldList& field) {
  field("epsilon", epsilon);
  field("fused_activation_function", activation);
}

Shapes InstanceNorm::Infer(const BoundNode& node) const {
  node.RequireCounts(3, 3);
  RequireClamp(activation);
  const Operand& input = node.Input(0, kTypes);
  Require(input.rank() == 3 || input.rank() == 4, "input 0 is {}; expected rank 3 or 4", input);
  for (const int index : {1, 2})
    RequireChannelValues(node, index, input.shape[input.rank() == 3 ? 1 : 3]);
  node.Output(0, kTypes);
  return input.shape;
}

Shapes RmsNorm::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 3);
  const Operand& input = RowsOf(node, kTypes);
  RequireChannelValues(node, 1, input.shape.back());
  if (node.OptionalInput(2) != nullptr) RequireChannelValues(node, 2, input.shape.back());
  node.Output(0, kTypes);
  return input.shape;
}

void FusedBatchNorm::Fields(FieldList& field) {
  field("is_training", is_training);
  field("epsilon", epsilon);
  field("data_format", data_format);
  // The tensors state their own types, and running averages are not among the outputs.
  for (const auto* name : {"T", "U", "exponential_avg_factor"}) field.Ignore(name);
}

Shapes FusedBatchNorm::Infer(const BoundNode& node) const {
  node.RequireCounts(5, 5, std::max(node.output_count(), 1));
  RequireSupported(data_format == "NHWC" || data_format == "NCHW",
                   "data_format '{}' is not implemented", Printable(data_format));
  const Operand& input = node.Input(0, kTypes, 4);
  for (int index = 1; index < (is_training ? 3 : 5); ++index) {
    RequireChannelValues(node, index, input.shape[ChannelAxis()]);
  }
  node.Output(0, kTypes);
  // TensorFlow's further outputs serve its gradient.
  std::vector<Shape> shapes(node.output_count(), Shape{0});
  shapes[0] = input.shape;
  for (int i = 1; i < node.output_count(); ++i) {
    RequireSupported(node.Output(i, kTypes).readers == 0,
                     "output {}, a statistic for training, is not implemented", i);
  }
  return shapes;
}

void HadamardRotation::Fields(FieldList& field) {
  field("hadamard_size", hadamard_size);
  field("random_binary_vector", signs);
}

Shapes HadamardRotation::Infer(const BoundNode& node) const {
  const Shape shape = InferRows(node, kTypes);
  Require(hadamard_size > 0 && std::has_single_bit(static_cast<uint32_t>(hadamard_size)),
          "hadamard_size {} is not a power of two", hadamard_size);
  Require(shape.back() % hadamard_size == 0, "input {} does not divide into runs of {}",
          node.Input(0), hadamard_size);
  Require(signs.empty() || std::ssize(signs) >= hadamard_size,
          "random_binary_vector has {} values; expected {}", signs.size(), hadamard_size);
  return shape;
}

}  // namespace circlet
