#include "ops/indexing.h"
#include "ops/operators.h"
#include "sources.h"

namespace circlet::opencl {
namespace {

constexpr int64_t kTileRows = 4;

// Where the matrix for the output's `batch` begins.
std::string MatrixStart(const Tensor& operand, const Tensor& output) {
  Axes axes = BroadcastAxes(plugin::Shape(operand).first(operand.rank - 2),
                            plugin::Shape(output).first(output.rank - 2));
  for (Axis& axis : axes) axis.stride *= Product(operand, operand.rank - 2, operand.rank);
  return Offset("batch", axes);
}

}  // namespace

void CheckMatMul(const Node& node, const Device& /*device*/) {
  const Tensor& right = *node.inputs[1];
  Require(right.type == node.inputs[0]->type && right.type == node.outputs[0]->type,
          "the operands' types differ");
  Require(IsFloat(right) || right.scale_count == 1, "the right operand does not have one scale");
}

void PlanMatMul(const Node& node, Builder& builder) {
  const Tensor& left = *node.inputs[0];
  const Tensor& right = *node.inputs[1];
  const Tensor& output = *node.outputs[0];
  const bool left_turned = plugin::Int(node, "adj_x") != 0;
  const int64_t rows = output.shape[output.rank - 2];
  const int64_t columns = LastAxis(output);
  const int lanes = LanesFor(columns);
  Kernel kernel(node.op, source::matmul);
  DefineArithmetic(kernel, node, left, lanes);
  kernel.Define("ROWS", rows);
  kernel.Define("COLUMNS", columns);
  kernel.Define("DEPTH", left.shape[left.rank - (left_turned ? 2 : 1)]);
  kernel.Define("TILE_ROWS", kTileRows);
  kernel.Define("LEFT_TURNED", left_turned);
  kernel.Define("RIGHT_TURNED", plugin::Int(node, "adj_y"));
  kernel.Define("LEFT_START", MatrixStart(left, output));
  kernel.Define("RIGHT_START", MatrixStart(right, output));
  kernel.Define("RIGHT_ZERO", IsFloat(right) ? 0 : ZeroPoint(right));
  if (!IsFloat(right)) {
    const std::span<const int64_t> multiplier = plugin::Ints(node, ".multipliers");
    kernel.Define("MULTIPLIER", multiplier[0], ", ", multiplier[1]);
  }
  builder.Input(kernel, "left", left);
  builder.Input(kernel, "right", right);
  builder.Finish(kernel, lanes);
  builder.Add(kernel, output.elements / rows / lanes * CeilDiv(rows, kTileRows));
}

}  // namespace circlet::opencl
