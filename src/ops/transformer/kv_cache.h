#pragma once

// The key and value caches of LiteRT's generative models. Both are [1, positions, heads, depth].

#include "graph/bound_node.h"

namespace circlet {

// The session keeps each layer's cache, for all signatures. Inputs: int64 positions [T], of which
// the first is where the T keys and values go; keys; values. Outputs: both caches. To write past
// its end, a cache drops its oldest entries.
struct UpdateKvCache {
  static constexpr std::string_view kName = "odml.update_kv_cache";
  static constexpr OpTraits kTraits = {.stateful = true, .custom = true, .typed_input = 1};
  static constexpr int32_t kDefaultCapacity = 2048;
  int32_t capacity = 0;
  int32_t layer = 0;

  void Fields(FieldList& field) {
    field("kv_cache_max", capacity);
    field("layer_index", layer);
  }

  Shapes Infer(const BoundNode& node) const {
    node.RequireCounts(3, 3, 2);
    const Operand& keys = node.Input(1, DataType::kFloat32, 4);
    const Operand& values = node.Input(2, DataType::kFloat32);
    const Operand& positions = node.Input(0, kIndexTypes, 1);
    const Shape cache = keys.shape.With(1, capacity > 0 ? capacity : kDefaultCapacity);
    Require(keys.shape[0] == 1 && keys.shape == values.shape && keys.elements() > 0 &&
                positions.elements() == keys.shape[1] && keys.shape[1] <= cache[1],
            "positions {}, keys {} and values {} do not suit a cache of {}", positions, keys,
            values, cache);
    for (const int i : {0, 1}) node.Output(i, DataType::kFloat32);
    return std::vector{cache, cache};
  }
};

// The caller keeps the caches. Inputs: key cache, value cache, positions [T], T keys, T values.
// Outputs: both caches, updated. A position below the one before it marks the rest as padding.
struct UpdateExternalKvCache {
  static constexpr std::string_view kName = "odml.update_external_kv_cache";
  static constexpr OpTraits kTraits = {.custom = true};

  Shapes Infer(const BoundNode& node) const {
    node.RequireCounts(5, 5, 2);
    const int64_t count = node.Input(2, kIndexTypes, 1).elements();
    std::vector<Shape> shapes;
    for (const int i : {0, 1}) {
      const Operand& cache = node.Input(i, kPlainTypes, 4);
      const Operand& update = node.Input(3 + i, cache.dtype);
      Require(cache.shape[0] == 1 && update.shape == cache.shape.With(1, count),
              "{} at {} positions does not suit the cache {}", update, count, cache);
      node.Output(i, cache.dtype);
      shapes.push_back(cache.shape);
    }
    return shapes;
  }
};

}  // namespace circlet
