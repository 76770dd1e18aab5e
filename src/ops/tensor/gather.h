#pragma once

// Operators that read or write at indices which only a running kernel sees, and must check.

#include "graph/bound_node.h"
#include "ops/packed.h"

namespace circlet {

inline constexpr TypeSet kTableTypes = {kPlainTypes, kPackedTypes, kGgmlTypes};

// Data [batches, outer, choices, inner] and indices [batches, picks] give an output
// [batches, outer, picks, inner].
struct GatherSizes {
  int64_t batches, outer, choices, picks, inner;
};

// Inputs: data, indices. The output has the data's type, except that GGML data gives float32, and
// quantized data may.
struct Gather {
  static constexpr std::string_view kName = "GATHER";
  int32_t axis = 0;
  int32_t batch_dims = 0;

  void Fields(FieldList& field);
  GatherSizes Sizes(const BoundNode& node) const;
  Shape OutputShape(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// Inputs: data, indices. Each row of the indices addresses the data's leading axes.
struct GatherNd {
  static constexpr std::string_view kName = "GATHER_ND";

  Shape OutputShape(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// Adds updates into zeros. Inputs: indices, updates, shape.
struct ScatterNd {
  static constexpr std::string_view kName = "SCATTER_ND";
  static constexpr OpTraits kTraits = {.typed_input = 1};

  Shapes Infer(const BoundNode& node) const;
};

// Inputs: indices, shape, values (or one for all), the value everywhere else.
struct SparseToDense {
  static constexpr std::string_view kName = "SPARSE_TO_DENSE";
  static constexpr OpTraits kTraits = {.typed_input = 2};

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

// Inputs: int32 row numbers, table. A quantized table with a float32 output is dequantized.
struct EmbeddingLookup {
  static constexpr std::string_view kName = "EMBEDDING_LOOKUP";
  static constexpr OpTraits kTraits = {.typed_input = 1};

  GatherSizes Sizes(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// How to decode the table of a GATHER or an EMBEDDING_LOOKUP whose output is float32.
TensorType TypeToDecode(const BoundNode& node);

// Combines weighted rows of a table. Inputs: row numbers [n], their places [n, rank] in a sparse
// tensor, its dense shape, weights [n], table. Rows that differ only along its last axis combine.
struct EmbeddingLookupSparse {
  static constexpr std::string_view kName = "EMBEDDING_LOOKUP_SPARSE";
  static constexpr OpTraits kTraits = {.typed_input = 4};
  enum class Combiner { kSum, kMean, kSqrtN, kLast = kSqrtN };
  Combiner combiner = Combiner::kSum;

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

// Inputs: int32 queries, ascending keys, a row for each key. Outputs: the rows found (zeros or an
// empty string where there is none), and a uint8 for each query that says whether it was.
struct HashtableLookup {
  static constexpr std::string_view kName = "HASHTABLE_LOOKUP";
  static constexpr OpTraits kTraits = {.typed_input = 2};

  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
