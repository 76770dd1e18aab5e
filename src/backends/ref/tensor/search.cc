#include "ops/tensor/search.h"

#include <algorithm>

#include "backends/ref/dispatch.h"
#include "backends/ref/registry.h"
#include "backends/ref/tensor/indices.h"
#include "backends/ref/tensor/move.h"
#include "backends/ref/tensor/order.h"

namespace circlet::ref {
namespace {

struct Ranked {
  int64_t key;
  int64_t index;

  // The largest first, and of equals the earliest.
  bool operator<(const Ranked& other) const {
    return key != other.key ? key > other.key : index < other.index;
  }
};

void BuildWhere(const BoundNode& node, PlanBuilder& builder) {
  const TensorType& type = node.Input(0);
  const DataType index_type = node.Output().dtype;
  const Buffer input = builder.Read(node.Input(0));
  DynamicTensor* output = &builder.WriteDynamic(node.Output());
  builder.AddStep(node, [=](StepContext&) {
    int64_t count = 0;
    for (int64_t i = 0; i < type.elements(); ++i)
      count += OrderKeyAt(input.data(), type.dtype, i) != 0;
    const Shape shape{count, type.rank()};
    std::byte* coordinates = output->Resize(shape, ByteSize(index_type, shape.elements()));
    for (int64_t i = 0, written = 0; i < type.elements(); ++i) {
      if (OrderKeyAt(input.data(), type.dtype, i) == 0) continue;
      const auto at = Coordinates(type.shape, i);
      for (int axis = 0; axis < type.rank(); ++axis) {
        StoreIndex(coordinates, index_type, written++, at[axis]);
      }
    }
  });
}

// Sets each element's link to the first element that equals it. Returns how many link to
// themselves.
int64_t LinkEquals(std::span<Ranked> elements, int64_t* links) {
  std::sort(elements.begin(), elements.end());
  int64_t distinct = 0;
  for (size_t i = 0; i < elements.size(); ++i) {
    const bool repeats = i > 0 && elements[i].key == elements[i - 1].key;
    links[elements[i].index] = repeats ? links[elements[i - 1].index] : elements[i].index;
    distinct += !repeats;
  }
  return distinct;
}

void BuildUnique(const BoundNode& node, PlanBuilder& builder) {
  const TensorType& type = node.Input(0);
  const DataType index_type = node.Output(1).dtype;
  const int64_t count = type.elements();
  const Buffer input = builder.Read(node.Input(0));
  const Buffer ranked = builder.Scratch(count * sizeof(Ranked));
  const Buffer scratch = builder.Scratch(count * sizeof(int64_t));
  DynamicTensor* values = &builder.WriteDynamic(node.Output(0));
  DynamicTensor* indices = &builder.WriteDynamic(node.Output(1));
  builder.AddStep(node, [=](StepContext&) {
    for (int64_t i = 0; i < count; ++i)
      ranked.data<Ranked>()[i] = {OrderKeyAt(input.data(), type.dtype, i), i};
    auto* links = scratch.data<int64_t>();
    const int64_t distinct = LinkEquals(std::span(ranked.data<Ranked>(), count), links);
    const Transfer transfer{
        input.data(), values->Resize({distinct}, ByteSize(type.dtype, distinct)), SizeOf(type)};
    std::byte* numbers = indices->Resize(type.shape, ByteSize(index_type, count));
    for (int64_t i = 0, seen = 0; i < count; ++i) {
      if (links[i] == i) transfer.Run(i, seen++);
      StoreIndex(numbers, index_type, i,
                 links[i] == i ? seen - 1 : IntegerAt(numbers, index_type, links[i]));
    }
  });
}

void BuildTopK(const BoundNode& node, PlanBuilder& builder) {
  const TensorType& type = node.Input(0);
  const DataType index_type = node.Output(1).dtype;
  const int64_t length = type.shape.back();
  const int64_t k = node.Output().shape.back();
  const Buffer input = builder.Read(node.Input(0));
  const Buffer scratch = builder.Scratch(length * sizeof(Ranked));
  const Buffer values = builder.Write(node.Output(0));
  const Buffer indices = builder.Write(node.Output(1));
  builder.AddStep(node, [=](StepContext&) {
    const Transfer transfer{input.data(), values.data(), SizeOf(type)};
    auto* ranked = scratch.data<Ranked>();
    for (int64_t row = 0; row < type.elements() / length; ++row) {
      for (int64_t i = 0; i < length; ++i)
        ranked[i] = {OrderKeyAt(input.data(), type.dtype, row * length + i), i};
      std::partial_sort(ranked, ranked + k, ranked + length);
      for (int64_t i = 0; i < k; ++i) {
        transfer.Run(row * length + ranked[i].index, row * k + i);
        StoreIndex(indices.data(), index_type, row * k + i, ranked[i].index);
      }
    }
  });
}

void BuildBucketize(const Bucketize& op, const BoundNode& node, PlanBuilder& builder) {
  const std::span<const float> boundaries = op.boundaries;
  const TensorType& type = node.Input(0);
  const Buffer input = builder.Read(node.Input(0));
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=](StepContext&) {
    Dispatch<float, double, int32_t, int64_t>(type.dtype, [&]<typename T>(T) {
      for (int64_t i = 0; i < type.elements(); ++i) {
        const auto above =
            std::upper_bound(boundaries.begin(), boundaries.end(), input.data<T>()[i]);
        output.data<int32_t>()[i] = static_cast<int32_t>(above - boundaries.begin());
      }
    });
  });
}

}  // namespace

void RegisterSearchKernels(KernelRegistry& registry) {
  registry.Add<Where, BuildWhere>(kOrderedTypes);
  registry.Add<Unique, BuildUnique>(kOrderedTypes);
  registry.Add<TopKV2, BuildTopK>(kOrderedTypes);
  registry.Add<Bucketize, BuildBucketize>(Bucketize::kTypes);
}

}  // namespace circlet::ref
