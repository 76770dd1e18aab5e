#include "ops/stablehlo/sort.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "backends/ref/registry.h"
#include "backends/ref/tensor/move.h"
#include "backends/ref/tensor/order.h"
#include "base/work_meter.h"

namespace circlet::ref {
namespace {

struct Sorted {
  DataType type;
  Buffer input;
  Buffer output;
};

int64_t RankOf(const SortKey& key, const Sorted& tensor, int64_t element) {
  int64_t rank = OrderKeyAt(tensor.input.data(), tensor.type, element, key.total_order);
  if (tensor.type == DataType::kUint64) rank = tensor.input.data<int64_t>()[element] ^ INT64_MIN;
  return key.descending ? ~rank : rank;
}

void BuildSort(const StablehloSort& op, const BoundNode& node, PlanBuilder& builder) {
  const Shape& shape = node.Input(0).shape;
  const int axis = shape.Axis(op.dimension);
  const int64_t length = shape[axis], stride = shape.Product(axis + 1, shape.rank());
  const int64_t lines = shape.elements() / length;
  const std::vector<SortKey> keys = op.Keys(node);
  const int64_t width = std::ssize(keys);
  std::vector<Sorted> tensors;
  tensors.reserve(node.input_count());
  for (int i = 0; i < node.input_count(); ++i) {
    tensors.push_back(
        {node.Input(i).dtype, builder.Read(node.Input(i)), builder.Write(node.Output(i))});
  }
  const Buffer scratch = builder.Scratch(length * (width + 1) * sizeof(int64_t));
  builder.AddStep(node, [=](StepContext&) {
    int64_t* const order = scratch.data<int64_t>();
    int64_t* const ranks = order + length;  // [length, keys]
    for (int64_t line = 0; line < lines; ++line) {
      CountWork(length * width);
      const int64_t first = line / stride * length * stride + line % stride;
      for (int64_t i = 0; i < length; ++i) {
        for (int64_t k = 0; k < width; ++k) {
          ranks[i * width + k] = RankOf(keys[k], tensors[keys[k].input], first + i * stride);
        }
      }
      std::iota(order, order + length, 0);
      std::sort(order, order + length, [&](int64_t a, int64_t b) {
        const int64_t* end = ranks + (a + 1) * width;
        const auto [x, y] = std::mismatch(end - width, end, ranks + b * width);
        return x != end ? *x < *y : a < b;
      });
      for (const Sorted& tensor : tensors) {
        const Transfer transfer{tensor.input.data(), tensor.output.data(), SizeOf({tensor.type})};
        for (int64_t i = 0; i < length; ++i) {
          transfer.Run(first + order[i] * stride, first + i * stride);
        }
      }
    }
  });
}

}  // namespace

void RegisterSortKernels(KernelRegistry& registry) {
  registry.Add<StablehloSort, BuildSort>(kPlainTypes);
}

}  // namespace circlet::ref
