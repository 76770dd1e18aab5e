#include <algorithm>

#include "backends/ref/registry.h"
#include "backends/ref/tensor/combine.h"
#include "backends/ref/tensor/indices.h"
#include "backends/ref/tensor/move.h"
#include "ops/tensor/gather.h"
#include "ops/tensor/moved.h"

namespace circlet::ref {
namespace {

void BuildScatterNd(const BoundNode& node, PlanBuilder& builder) {
  const Shape& shape = node.Output().shape;
  const Shape& given = node.Input(0).shape;
  const Shape addressed = Axes(shape, 0, static_cast<int>(given.back()));
  const int64_t count = given.Product(0, given.rank() - 1);
  const int64_t inner = shape.Product(addressed.rank(), shape.rank());
  const CombineRow add = SelectCombineRow(Combiner::kAdd, node.Output().dtype);
  const Indices indices(builder, node.Input(0));
  AddMove(node, builder, 1, shape, [=](const Transfer& transfer) {
    const int64_t row_bytes = inner * transfer.size;
    std::fill_n(transfer.target, addressed.elements() * row_bytes, std::byte{0});
    for (int64_t i = 0; i < count; ++i) {
      const int64_t row = indices.Position(addressed, i * addressed.rank());
      add(transfer.target + row * row_bytes, transfer.source + i * row_bytes, 1, inner);
    }
  });
}

void BuildSparseToDense(const BoundNode& node, PlanBuilder& builder) {
  const Shape& shape = node.Output().shape;
  const int64_t count = node.Input(0).shape.PaddedTo(1)[0];
  const bool one_value = node.Input(2).rank() == 0;
  const Indices indices(builder, node.Input(0));
  const Buffer elsewhere = builder.Read(node.Input(3));
  AddMove(node, builder, 2, shape, [=](const Transfer& transfer) {
    Transfer{elsewhere.data(), transfer.target, transfer.size}.Fill(shape.elements());
    for (int64_t i = 0; i < count; ++i) {
      transfer.Run(one_value ? 0 : i, indices.Position(shape, i * shape.rank()));
    }
  });
}

}  // namespace

void RegisterScatterKernels(KernelRegistry& registry) {
  registry.Add<ScatterNd, BuildScatterNd>(kCombinedTypes);
  registry.Add<SparseToDense, BuildSparseToDense>(kPlainTypes);
}

}  // namespace circlet::ref
