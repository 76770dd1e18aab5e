#include <algorithm>

#include "backends/ref/nn/weighted_sums.h"
#include "backends/ref/registry.h"
#include "ops/nn/matmul.h"

namespace circlet::ref {
namespace {

using Format = FullyConnected::Format;

// Multiplies the input's rows from `first_row` on by the weights that `load_column` loads, into the
// output's rows from `first_position` on.
void Multiply(WeightedSums& sums, const MatrixSizes& sizes, int64_t first_row,
              int64_t first_position, FunctionRef<void(int64_t)> load_column,
              StepContext& context) {
  for (int64_t column = 0; column < sizes.columns;) {
    context.CheckInterrupt();
    const int64_t end = sums.SelectChannels(column, sizes.columns);
    for (; column < end; ++column) load_column(column);
    for (int64_t row = 0; row < sizes.rows; ++row) {
      sums.Add((first_row + row) * sizes.depth, 0, sizes.depth);
      sums.Store(first_position + row, first_row + row);
    }
  }
}

void LoadUnit(WeightedSums& sums, Format format, int64_t depth, int64_t unit) {
  switch (format) {
    case Format::kDefault:
      return sums.LoadWeights(unit, 0, depth, unit * depth, 1);
    case Format::kShuffled16x1Float32:
      return sums.LoadWeights(unit, 0, depth, unit / 16 * 16 * depth + unit % 16, 16);
    case Format::kShuffled4x16Int8:
      for (int64_t k = 0; k < depth; k += 16) {
        sums.LoadWeights(unit, k, 16, unit / 4 * 4 * depth + k * 4 + unit % 4 * 16, 1);
      }
  }
}

// A uint8 with its top bit flipped is an int8 that is 128 lower.
TensorType WithFlippedSigns(TensorType weights) {
  auto quantization = std::make_shared<Quantization>(*weights.quantization);
  for (int32_t& zero_point : quantization->zero_points) zero_point -= 128;
  weights.quantization = std::move(quantization);
  weights.dtype = DataType::kInt8;
  return weights;
}

// Swaps the last two axes of `type`.
void TransposeMatrices(const TensorType& type, const std::byte* from, std::byte* to) {
  const int64_t rows = type.shape[type.rank() - 2];
  const int64_t columns = type.shape.back();
  const size_t size = ElementSize(type.dtype);
  for (int64_t first = 0; first < type.elements(); first += rows * columns) {
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t row = 0; row < rows; ++row) {
        to = std::copy_n(from + (first + row * columns + column) * size, size, to);
      }
    }
  }
}

void BuildFullyConnected(const FullyConnected& op, const BoundNode& node, PlanBuilder& builder) {
  const MatrixSizes sizes = op.Sizes(node);
  const Buffer input = builder.Read(node.Input(0));
  const Buffer workspace = node.output_count() > 1 ? builder.Write(node.Output(1)) : Buffer();
  WeightedSums sums(op.Operands(node), sizes.depth, sizes.rows, builder);
  if (op.weights_format == Format::kShuffled4x16Int8) {
    sums.ReadWeightsAs(WithFlippedSigns(node.Input(1)));
  }
  builder.AddStep(node, [=, sums = std::move(sums)](StepContext& context) mutable {
    std::fill_n(workspace.data(), workspace.bytes(), std::byte{0});
    sums.LoadInput(input.data());
    const auto load = [&](int64_t unit) { LoadUnit(sums, op.weights_format, sizes.depth, unit); };
    Multiply(sums, sizes, 0, 0, load, context);
  });
}

void BuildBatchMatMul(const BatchMatMul& op, const BoundNode& node, PlanBuilder& builder) {
  const MatrixSizes sizes = op.Sizes(node);
  const TensorType& x = node.Input(0);
  const Shape y = node.Input(1).shape;
  const Shape output = node.Output().shape;
  const Buffer input = builder.Read(node.Input(0));
  const Buffer transposed = op.adj_x ? builder.Scratch(x.bytes()) : Buffer();
  const int64_t rows = x.shape.Product(0, x.rank() - 2) * sizes.rows;
  WeightedSums sums(op.Operands(node), sizes.depth, rows, builder);
  builder.AddStep(node, [=, sums = std::move(sums)](StepContext& context) mutable {
    if (op.adj_x) TransposeMatrices(x, input.data(), transposed.data());
    sums.LoadInput(op.adj_x ? transposed.data() : input.data());
    for (int64_t matrix = 0; matrix < output.Product(0, output.rank() - 2); ++matrix) {
      const int64_t first = BroadcastMatrixIndex(y, output, matrix) * sizes.depth * sizes.columns;
      const auto load = [&](int64_t column) {
        sums.LoadWeights(column, 0, sizes.depth, first + column * (op.adj_y ? sizes.depth : 1),
                         op.adj_y ? 1 : sizes.columns);
      };
      Multiply(sums, sizes, BroadcastMatrixIndex(x.shape, output, matrix) * sizes.rows,
               matrix * sizes.rows, load, context);
    }
  });
}

}  // namespace

void RegisterMatmulKernels(KernelRegistry& registry) {
  registry.Add<FullyConnected, BuildFullyConnected>({DataType::kFloat32, kQuantizedTypes});
  registry.Add<BatchMatMul, BuildBatchMatMul>({DataType::kFloat32, kQuantizedTypes});
  registry.Add<BatchMatMulV2, BuildBatchMatMul>({DataType::kFloat32, kQuantizedTypes});
}

}  // namespace circlet::ref
