#pragma once

// Operators that compare values to find, order or classify them.

#include <vector>

#include "graph/bound_node.h"

namespace circlet {

inline constexpr TypeSet kOrderedTypes = {DataType::kFloat32, DataType::kFloat16,
                                          DataType::kBool,    kQuantizedTypes,
                                          kIndexTypes,        DataType::kUint32};

// The coordinates [count, rank] of the elements whose stored value is not zero.
struct Where {
  static constexpr std::string_view kName = "WHERE";

  Shapes Infer(const BoundNode& node) const;
};

// Outputs: a vector's distinct values in order of appearance, and each element's index among them.
struct Unique {
  static constexpr std::string_view kName = "UNIQUE";

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

// Inputs: data, k. Outputs: the k largest values along the last axis, descending, and their
// indices. Of equal values the lowest index comes first, and NaN is larger than any number.
struct TopKV2 {
  static constexpr std::string_view kName = "TOPK_V2";

  Shapes Infer(const BoundNode& node) const;
};

// For each element, how many boundaries are not above it.
struct Bucketize {
  static constexpr std::string_view kName = "BUCKETIZE";
  static constexpr TypeSet kTypes = {DataType::kFloat32, DataType::kFloat64, kIndexTypes};
  std::vector<float> boundaries;

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
