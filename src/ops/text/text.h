#pragma once

// Operators that turn text into features.

#include "graph/bound_node.h"

namespace circlet {

// From one string to the vector of its sequences of `ngram_size` words, joined by spaces, in which
// at most `max_skip_size` words are left out between neighbours.
struct SkipGram {
  static constexpr std::string_view kName = "SKIP_GRAM";
  int32_t ngram_size = 0;
  int32_t max_skip_size = 0;
  bool include_all_ngrams = false;  // The shorter sequences too.

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

// Locality-sensitive hashing. Inputs: seeds [functions, bits], data, optionally a weight for each
// of its rows. A seed's bit is whether the weighted sum of the rows' seeded hashes is positive.
struct LshProjection {
  static constexpr std::string_view kName = "LSH_PROJECTION";
  static constexpr OpTraits kTraits = {.typed_input = 1};
  // kDense gives an int32 for each bit. kSparse gives one for each function: its index, then its
  // bits.
  enum class Type { kUnknown, kSparse, kDense, kLast = kDense };
  Type type = Type::kUnknown;

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
