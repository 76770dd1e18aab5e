#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "llm/network/rope.h"
#include "ops/transformer/transformer.h"

namespace circlet::llm {

// How a family differs from Llama. Any product has a bias if the weights include one.
struct Family {
  std::string_view name;  // GGUF's `general.architecture`, and Hugging Face's `model_type`.
  GatedProduct::Gate gate = GatedProduct::Gate::kSilu;
  bool interleaved_in_gguf = false;    // Its converter reorders the rows of Q and K.
  bool normalizes_heads = false;       // Of Q and K, before they are rotated.
  bool normalizes_results = false;     // Of attention and feed-forward, before they are added.
  bool scales_embeddings = false;      // By the root of their length.
  bool stores_norms_less_one = false;  // In Hugging Face's files.
  // With a window, each layer of this many has none. The others have rotary positions of their own.
  int global_period = 0;
};

// Throws, listing the families, for any other name.
const Family& FamilyNamed(std::string_view name);

// A decoder-only transformer's sizes and settings.
struct Architecture {
  Family family;
  int64_t layers = 0;
  int64_t hidden = 0;
  int64_t heads = 0;
  int64_t key_heads = 0;
  int64_t head_size = 0;
  int64_t context = 0;
  double epsilon = 0;
  double norm_offset = 0;  // Added to the stored weights of norms.
  double score_scale = 0;
  double logit_cap = 0;

  int64_t window = 0;
  std::vector<bool> windowed;  // For each layer.

  bool interleaved = false;
  Rope rope;
  std::optional<Rope> window_rope;  // For the windowed layers, where they have their own.
  // LongRoPE: a text of more than `short_context` tokens is rotated by this, from its start.
  std::optional<Rope> long_rope;
  int64_t short_context = 0;

  // Sets the sizes above from those that files state, and what usually follows from them.
  void SetSizes(int64_t layer_count, int64_t hidden_size, int64_t head_count,
                std::optional<int64_t> key_head_count, std::optional<int64_t> size_of_head);
  // Gives the window to every layer but each `period`th; for a period of 0, to all.
  void SetWindow(int64_t size, int64_t period);
  // Throws unless the rest makes sense too.
  void Check() const;
};

}  // namespace circlet::llm
