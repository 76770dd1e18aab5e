#include "ops/nn/matmul.h"

namespace circlet {
namespace {

void CheckFormat(FullyConnected::Format format, const Operand& weights) {
  using Format = FullyConnected::Format;
  if (format == Format::kDefault) return;
  const auto [rows, columns] = weights.Dims<2>();
  if (format == Format::kShuffled4x16Int8) {
    Require(weights.dtype == DataType::kUint8 && rows % 4 == 0 && columns % 16 == 0,
            "weights {} cannot be SHUFFLED4x16INT8", weights);
    return;
  }
  RequireSupported(format == Format::kShuffled16x1Float32,
                   "option weights_format = {} is not implemented", static_cast<int>(format));
  Require(weights.dtype == DataType::kFloat32 && rows % 16 == 0,
          "weights {} cannot be SHUFFLED16x1FLOAT32", weights);
}

Shape LeadingAxes(const Shape& matrices) { return matrices.dims().first(matrices.rank() - 2); }

}  // namespace

void FullyConnected::Fields(FieldList& field) {
  field("fused_activation_function", activation);
  field("weights_format", weights_format);
  field("keep_num_dims", keep_num_dims);
  field("asymmetric_quantize_inputs", asymmetric_quantize_inputs);
  field("quantized_bias_type", quantized_bias_type);
}

MatrixSizes FullyConnected::Sizes(const BoundNode& node) const {
  const Operand& input = node.Input(0);
  const Operand& weights = node.InputOfRank(1, 2);
  const auto [columns, depth] = weights.Dims<2>();
  Require(depth > 0 && input.elements() % depth == 0 &&
              (!keep_num_dims || (input.rank() > 0 && input.shape.back() == depth)),
          "input {} does not divide into rows for weights {}", input, weights);
  return {input.elements() / depth, depth, columns};
}

WeightedOperands FullyConnected::Operands(const BoundNode& node) const {
  return {.input = node.Input(0),
          .weights = node.Input(1),
          .bias = node.OptionalInput(2),
          .output = node.Output(),
          .channel_axis = 0,
          .activation = activation,
          .quantized_bias_type = quantized_bias_type,
          .float_scale_product = !node.Input(1).per_channel(),
          .asymmetric_input = asymmetric_quantize_inputs,
          .weight_only = weight_only};
}

Shapes FullyConnected::Infer(const BoundNode& node) const {
  const bool workspace = weights_format == Format::kShuffled4x16Int8 && node.output_count() == 2;
  node.RequireCounts(2, 3, workspace ? 2 : 1);
  const MatrixSizes sizes = Sizes(node);
  CheckFormat(weights_format, node.Input(1));
  if (weights_format == Format::kShuffled4x16Int8) node.Input(0, DataType::kUint8);
  CheckWeighted(Operands(node), DataType::kInt16);
  const Shape& input = node.Input(0).shape;
  const Shape output = keep_num_dims ? input.With(input.rank() - 1, sizes.columns)
                                     : Shape{sizes.rows, sizes.columns};
  if (!workspace) return output;
  node.Output(1, DataType::kUint8);
  return std::vector<Shape>{output, input};
}

void BatchMatMul::Fields(FieldList& field) {
  field("adj_x", adj_x);
  field("adj_y", adj_y);
  field("asymmetric_quantize_inputs", asymmetric_quantize_inputs);
}

MatrixSizes BatchMatMul::Sizes(const BoundNode& node) const {
  const Operand& x = node.Input(0);
  const Operand& y = node.Input(1);
  Require(x.rank() >= 2 && y.rank() >= 2, "inputs are {} and {}; expected rank 2 or more", x, y);
  const auto rows = [](const Operand& m, bool adj) { return m.shape[m.rank() - (adj ? 1 : 2)]; };
  const auto columns = [&](const Operand& m, bool adj) { return rows(m, !adj); };
  Require(columns(x, adj_x) == rows(y, adj_y), "cannot multiply {} by {}: {} columns but {} rows",
          x, y, columns(x, adj_x), rows(y, adj_y));
  return {rows(x, adj_x), columns(x, adj_x), columns(y, adj_y)};
}

WeightedOperands BatchMatMul::Operands(const BoundNode& node) const {
  return {.input = node.Input(0),
          .weights = node.Input(1),
          .bias = nullptr,
          .output = node.Output(),
          .channel_axis = node.Input(1).rank() - (adj_y ? 2 : 1),
          .float_scale_product = !node.Input(1).per_channel(),
          .asymmetric_input = asymmetric_quantize_inputs};
}

Shapes BatchMatMul::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  const MatrixSizes sizes = Sizes(node);
  std::vector<int64_t> dims =
      Broadcast(LeadingAxes(node.Input(0).shape), LeadingAxes(node.Input(1).shape)).ToVector();
  dims.insert(dims.end(), {sizes.rows, sizes.columns});
  const Shape output = dims;
  CheckWeighted(Operands(node), DataType::kInt32);
  return output;
}

void BatchMatMulV2::Fields(FieldList& field) {
  BatchMatMul::Fields(field);
  // TensorFlow's own attributes, which converters copy.
  for (const auto* name : {"T", "grad_x", "grad_y"}) field.Ignore(name);
}

int64_t BroadcastMatrixIndex(const Shape& operand, const Shape& output, int64_t index) {
  int64_t matrix = 0;
  int64_t stride = 1;
  for (int back = 3; back <= operand.rank(); ++back) {
    const int64_t size = operand[operand.rank() - back];
    const int64_t output_size = output[output.rank() - back];
    if (size != 1) matrix += index % output_size * stride;
    index /= output_size;
    stride *= size;
  }
  return matrix;
}

}  // namespace circlet
