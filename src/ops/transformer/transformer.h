#pragma once

// The parts of a transformer that back ends see whole. No file format has them: language models are
// built from them, and the compiler raises other models' patterns to them. All values are float32.

#include "graph/bound_node.h"

namespace circlet {

// Rotary positions. Inputs: x [..., T, H, D], then the cosines and the sines [T, R/2], with R <= D.
// In each head, pair i of the first R values turns by the angle of column i, and the rest is
// copied.
struct Rotary {
  static constexpr std::string_view kName = "circlet.rotary";
  static constexpr OpTraits kTraits = {.custom = true};
  bool interleaved = false;  // Pairs 2i with 2i + 1, rather than i with i + R/2.

  void Fields(FieldList& field) { field("interleaved", interleaved); }
  Shapes Infer(const BoundNode& node) const;
};

// activation(gate) * up, for inputs gate and up of one shape.
struct GatedProduct {
  static constexpr std::string_view kName = "circlet.gated_product";
  static constexpr OpTraits kTraits = {.custom = true};
  enum class Gate { kSilu, kGelu, kGeluTanh, kLast = kGeluTanh };
  Gate activation = Gate::kSilu;

  void Fields(FieldList& field) { field("activation", activation); }
  Shapes Infer(const BoundNode& node) const;
};

// Causal self-attention over a float16 cache. It stores N keys and values from `position` on, and
// the T <= N queries are those of the last T of them. Query head h reads key head h / (H / G).
// Outputs: the result [T, H, D], and the updated cache.
//
// The cache is in pages of kPage positions, so that the memory of unused positions is never
// touched. For each key head a page holds the keys [D, kPage] and then the values [kPage, D]. What
// it holds beyond the last position has no effect.
struct CachedAttention {
  static constexpr std::string_view kName = "circlet.cached_attention";
  static constexpr OpTraits kTraits = {.custom = true};
  static constexpr int64_t kPage = 64;
  enum Inputs {
    kQueries,  // [T, H, D]
    kKeys,     // [N, G, D], as are the values.
    kValues,
    kPosition,  // One int32.
    kCache,     // Of CacheShape.
    kInputCount
  };
  float scale = 1;      // Of the scores.
  int32_t window = 0;   // If not 0, a query sees only this many keys, its own included.
  float logit_cap = 0;  // If not 0, a scaled score s becomes cap * tanh(s / cap).

  static Shape CacheShape(int64_t capacity, int64_t key_heads, int64_t depth);
  // Throws unless `count` positions from `position` on fit `pages`.
  static void RequireRoom(int64_t position, int64_t count, int64_t pages);

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
