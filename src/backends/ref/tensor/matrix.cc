#include "ops/tensor/matrix.h"

#include <algorithm>

#include "backends/ref/registry.h"
#include "backends/ref/tensor/indices.h"
#include "backends/ref/tensor/move.h"

namespace circlet::ref {
namespace {

// From dense diagonals to their places in matrices of `shape`.
StridedCopy OntoDiagonals(const Shape& shape) {
  const int64_t rows = shape[shape.rank() - 2];
  const int64_t columns = shape.back();
  const int64_t length = std::min(rows, columns);
  StridedCopy copy;
  copy.Nest(shape.Product(0, shape.rank() - 2), length, rows * columns);
  copy.Nest(length, 1, columns + 1);
  return copy;
}

void BuildMatrixDiag(const BoundNode& node, PlanBuilder& builder) {
  const Shape& shape = node.Output().shape;
  AddMove(node, builder, 0, shape, [=, zero = ZeroOf(node.Output())](const Transfer& transfer) {
    Transfer{zero.data(), transfer.target, transfer.size}.Fill(shape.elements());
    transfer.Run(OntoDiagonals(shape));
  });
}

void BuildMatrixSetDiag(const BoundNode& node, PlanBuilder& builder) {
  const Shape& shape = node.Output().shape;
  const Buffer diagonals = builder.Read(node.Input(1));
  AddMove(node, builder, 0, shape, [=](const Transfer& transfer) {
    transfer.Run(0, 0, shape.elements());
    Transfer{diagonals.data(), transfer.target, transfer.size}.Run(OntoDiagonals(shape));
  });
}

void BuildMatrixBandPart(const BoundNode& node, PlanBuilder& builder) {
  const Shape& shape = node.Output().shape;
  const int64_t rows = shape[shape.rank() - 2];
  const int64_t columns = shape.back();
  const Indices lower(builder, node.Input(1));
  const Indices upper(builder, node.Input(2));
  AddMove(node, builder, 0, shape, [=, zero = ZeroOf(node.Output())](const Transfer& transfer) {
    Transfer{zero.data(), transfer.target, transfer.size}.Fill(shape.elements());
    const int64_t below = lower[0] < 0 ? rows : std::min(lower[0], rows);
    const int64_t above = upper[0] < 0 ? columns : std::min(upper[0], columns);
    for (int64_t i = 0; i < shape.elements() / columns; ++i) {
      const int64_t begin = std::max<int64_t>(i % rows - below, 0);
      const int64_t end = std::min(i % rows + above + 1, columns);
      if (begin < end) transfer.Run(i * columns + begin, i * columns + begin, end - begin);
    }
  });
}

}  // namespace

void RegisterMatrixKernels(KernelRegistry& registry) {
  registry.Add<MatrixDiag, BuildMatrixDiag>(kPlainTypes);
  registry.Add<MatrixSetDiag, BuildMatrixSetDiag>(kPlainTypes);
  registry.Add<MatrixBandPart, BuildMatrixBandPart>(kPlainTypes);
}

}  // namespace circlet::ref
