#include "ops/transformer/kv_cache.h"

#include <algorithm>
#include <array>
#include <map>

#include "backends/ref/registry.h"
#include "backends/ref/tensor/indices.h"
#include "backends/ref/tensor/move.h"

namespace circlet::ref {
namespace {

struct Caches final : SessionState {
  static constexpr std::string_view kName = "key and value caches";

  struct Layer {
    std::array<DynamicTensor, 2> tensors;  // Keys and values.
    bool started = false;
    int64_t first_position = 0;  // Of entry 0.
  };

  void Reset() override {
    for (auto& [index, layer] : layers) layer.started = false;
  }

  std::map<int32_t, Layer> layers;
};

// Makes `count` entries from `position` on fit, and returns the index of the first.
int64_t MakeRoom(Caches::Layer& layer, const TensorType& cache, int64_t position, int64_t count) {
  if (!layer.started) {
    for (DynamicTensor& tensor : layer.tensors) {
      std::fill_n(tensor.Resize(cache.shape, cache.bytes()), cache.bytes(), std::byte{0});
    }
    layer.first_position = 0;
    layer.started = true;
  }
  RequireValue(layer.tensors[0].shape() == cache.shape, "the layer's cache has shape {}, not {}",
               layer.tensors[0].shape(), cache.shape);
  const int64_t capacity = cache.shape[1];
  RequireValue(
      position >= layer.first_position && position - layer.first_position <= 2 * capacity - count,
      "position {} is out of reach of a cache of {} that starts at {}", position, capacity,
      layer.first_position);
  const int64_t dropped = std::max<int64_t>(position - layer.first_position + count - capacity, 0);
  for (const DynamicTensor& tensor : layer.tensors) {
    std::shift_left(tensor.bytes().begin(), tensor.bytes().end(),
                    dropped * std::ssize(tensor.bytes()) / capacity);
  }
  layer.first_position += dropped;
  return position - layer.first_position;
}

void BuildUpdateKvCache(const UpdateKvCache& op, const BoundNode& node, PlanBuilder& builder) {
  Caches::Layer* layer = &builder.State<Caches>(nullptr).layers[op.layer];
  const TensorType& cache = node.Output();
  const int64_t count = node.Input(0).elements();
  const Indices positions(builder, node.Input(0));
  const std::array updates = {builder.Read(node.Input(1)), builder.Read(node.Input(2))};
  const std::array outputs = {builder.Write(node.Output(0)), builder.Write(node.Output(1))};
  builder.AddStep(node, [=](StepContext&) {
    const int64_t first = MakeRoom(*layer, cache, positions[0], count);
    for (const int i : {0, 1}) {
      std::byte* stored = layer->tensors[i].data();
      const Transfer entries{updates[i].data(), stored, cache.shape.Product(2, 4) * SizeOf(cache)};
      entries.Run(0, first, count);
      std::copy_n(stored, cache.bytes(), outputs[i].data());
    }
  });
}

void BuildUpdateExternalKvCache(const BoundNode& node, PlanBuilder& builder) {
  struct Half {
    TensorType type;
    Buffer cache, update, output;
  };
  std::array<Half, 2> halves;
  for (const int i : {0, 1}) {
    halves[i] = {node.Input(i), builder.Read(node.Input(i)), builder.Read(node.Input(3 + i)),
                 builder.Write(node.Output(i))};
  }
  // The other half would read what this one has overwritten if they shared a tensor.
  for (const int i : {0, 1}) {
    if (std::ranges::count(node.node().inputs, node.Input(i).id) == 1) {
      builder.AllowInPlace(halves[i].output, halves[i].cache);
    }
  }
  const Indices positions(builder, node.Input(2));
  builder.AddStep(node, [=, count = node.Input(2).elements()](StepContext&) {
    for (const auto& [type, cache, update, output] : halves) {
      if (output.data() != cache.data()) std::copy_n(cache.data(), type.bytes(), output.data());
      const Transfer entries{update.data(), output.data(), type.shape.Product(2, 4) * SizeOf(type)};
      for (int64_t i = 0; i < count && (i == 0 || positions[i] >= positions[i - 1]); ++i) {
        entries.Run(i, positions.Below(type.shape[1], i));
      }
    }
  });
}

}  // namespace

void RegisterKvCacheKernels(KernelRegistry& registry) {
  registry.Add<UpdateKvCache, BuildUpdateKvCache>(DataType::kFloat32);
  registry.Add<UpdateExternalKvCache, BuildUpdateExternalKvCache>(kPlainTypes);
}

}  // namespace circlet::ref
