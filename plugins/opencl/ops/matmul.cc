#include "ops/indexing.h"
#include "ops/operators.h"
#include "sources.h"

namespace circlet::opencl {
namespace {

// Work items that keep one compute unit busy while others wait for memory.
constexpr int64_t kItemsPerUnit = 256;

// Where the matrix for the output's `batch` begins.
std::string MatrixStart(Kernel& kernel, const Tensor& operand, const Tensor& output) {
  Axes axes = BroadcastAxes(plugin::Shape(operand).first(operand.rank - 2),
                            plugin::Shape(output).first(output.rank - 2));
  for (Axis& axis : axes) axis.stride *= Product(operand, operand.rank - 2, operand.rank);
  return Offset(kernel, "batch", axes);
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
  const auto wanted =
      static_cast<int64_t>(builder.settings().device->compute_units()) * kItemsPerUnit;
  const int64_t tile_rows = output.elements / lanes >= 4 * wanted ? 4 : 1;
  Kernel kernel(node.op, source::matmul);
  DefineArithmetic(kernel, node, left, lanes);
  kernel.Define("ROWS", rows);
  kernel.Define("COLUMNS", columns);
  kernel.Define("DEPTH", left.shape[left.rank - (left_turned ? 2 : 1)]);
  kernel.Define("TILE_ROWS", tile_rows);
  kernel.Define("LEFT_TURNED", left_turned);
  kernel.Define("RIGHT_TURNED", plugin::Int(node, "adj_y"));
  kernel.Define("LEFT_START", MatrixStart(kernel, left, output));
  kernel.Define("RIGHT_START", MatrixStart(kernel, right, output));
  kernel.Define("RIGHT_ZERO", IsFloat(right) ? 0 : ZeroPoint(right));
  if (!IsFloat(right)) DefineMultiplier(kernel, node);
  builder.Input(kernel, "left", left);
  builder.Input(kernel, "right", right);
  builder.Finish(kernel, lanes);
  builder.Add(kernel, output.elements / rows / lanes * CeilDiv(rows, tile_rows));
}

}  // namespace circlet::opencl
