#include "backends/cpu/gemm/cells.h"
#include "backends/cpu/gemm/hybrid.h"
#include "backends/cpu/kernels/layout.h"
#include "backends/cpu/layers/layer.h"
#include "ops/nn/conv.h"
#include "ops/nn/matmul.h"

namespace circlet::cpu::hybrid {
namespace {

std::optional<Product> ProductOf(const BoundNode& node) {
  if (const auto* op = node.As<FullyConnected>()) {
    if (op->weights_format != FullyConnected::Format::kDefault) return std::nullopt;
    const MatrixSizes sizes = op->Sizes(node);
    return Product{node, op->Operands(node), sizes.rows, sizes.depth, sizes.columns, true};
  }
  const BatchMatMul& op = *node.As<BatchMatMul>();
  const MatrixSizes sizes = op.Sizes(node);
  if (op.adj_x || node.Input(1).elements() != sizes.depth * sizes.columns) return std::nullopt;
  return Product{node,        op.Operands(node), node.Input(0).elements() / sizes.depth,
                 sizes.depth, sizes.columns,     op.adj_y};
}

bool CanPack(const WeightedOperands& operands) {
  return operands.arithmetic() == Arithmetic::kHybrid && operands.weights.constant() &&
         (!operands.bias || operands.bias->constant());
}

bool CanPackWithBias(const WeightedOperands& operands) {
  return CanPack(operands) && (!operands.bias || operands.bias->constant());
}

Support Refusal() { return Support::No("it has no kernel for these weights or this window"); }

Support SupportsProduct(const BoundNode& node, Isa) {
  const std::optional<Product> product = ProductOf(node);
  const bool suits = product && (CanPack(product->operands) || SuitsMatrixVector(*product) ||
                                 SuitsBlockwise(*product));
  return suits ? Support::Yes() : Refusal();
}

void PlanProduct(const Product& product, Planner& planner) {
  // With more rows, the matrix kernels make up for packing the weights.
  constexpr Index kMaxVectorRows = 3;
  if (SuitsBlockwise(product)) return PlanBlockwise(product, planner);
  // So do products of bytes, for weights that are small enough to come from the cache.
  const bool cached = DotLayoutOf(planner.isa()).group == 4 &&
                      product.depth * product.columns <= MachineCaches().l2 / 4;
  if (SuitsMatrixVector(product) &&
      ((product.rows <= kMaxVectorRows && !cached) || !CanPack(product.operands))) {
    return PlanMatrixVector(product, planner);
  }
  if (SuitsShortSums(product, planner.isa())) return PlanShortSums(product, planner);
  PlanMatrixProduct(product, planner);
}

void BuildProduct(const BoundNode& node, Planner& planner) {
  PlanProduct(*ProductOf(node), planner);
}

template <typename Conv>
Support SupportsWindow(const BoundNode& node, Isa) {
  const Conv& op = *node.As<Conv>();
  const WindowGeometry geometry = op.Geometry(node);
  const bool suits = CanPackWithBias(op.Operands(node)) && InProportion(geometry.height) &&
                     InProportion(geometry.width);
  return suits ? Support::Yes() : Refusal();
}

template <typename Conv>
Support SupportsTransposeConv(const BoundNode& node, Isa) {
  return CanPackWithBias(node.As<Conv>()->Operands(node)) ? SupportsCells(node) : Refusal();
}

template <typename Conv>
void BuildTransposeConv(const Conv& op, const BoundNode& node, Planner& planner) {
  PlanTransposeConv(node, op.Operands(node), planner);
}

void BuildConv(const Conv2D& op, const BoundNode& node, Planner& planner) {
  const WindowGeometry geometry = op.Geometry(node);
  const auto whole = [](const WindowAxis& axis) {
    return axis.output == 1 && axis.size == axis.input && axis.extent() == axis.input &&
           axis.pad_before == 0;
  };
  if (geometry.groups == 1 && whole(geometry.height) && whole(geometry.width)) {
    // Each image is then a row.
    const Index depth = node.Input(0).elements() / geometry.batches;
    return PlanProduct(
        {node, op.Operands(node), geometry.batches, depth, geometry.output_channels, true},
        planner);
  }
  PlanConvolution(node, op.Operands(node), geometry, planner);
}

void BuildDepthwise(const DepthwiseConv2D& op, const BoundNode& node, Planner& planner) {
  const WindowGeometry geometry = op.Geometry(node);
  const auto plan = geometry.output_channels == geometry.groups ? PlanDepthwise : PlanConvolution;
  plan(node, op.Operands(node), geometry, planner);
}

}  // namespace

void RegisterKernels(KernelRegistry& registry) {
  constexpr DataType kType = DataType::kFloat32;
  registry.Add<FullyConnected, BuildProduct>(kType, SupportsProduct);
  registry.Add<BatchMatMul, BuildProduct>(kType, SupportsProduct);
  registry.Add<Conv2D, BuildConv>(kType, SupportsWindow<Conv2D>);
  registry.Add<DepthwiseConv2D, BuildDepthwise>(kType, SupportsWindow<DepthwiseConv2D>);
  registry.Add<TransposeConv, BuildTransposeConv<TransposeConv>>(
      kType, SupportsTransposeConv<TransposeConv>);
  registry.Add<TransposeConvBias, BuildTransposeConv<TransposeConvBias>>(
      kType, SupportsTransposeConv<TransposeConvBias>);
}

}  // namespace circlet::cpu::hybrid
