#pragma once

#include <vector>

#include "graph/bound_node.h"

namespace circlet {

// One input to sort by. NaN is above every number, unless the order is IEEE 754's total one.
struct SortKey {
  int input = 0;
  bool descending = false;
  bool total_order = false;
};

// Sorts all its inputs, which have one shape, alike along an axis. Equal elements keep their order.
// The comparator is recognised and never run: it must compare one or more inputs in turn.
struct StablehloSort {
  static constexpr std::string_view kName = "STABLEHLO_SORT";
  static constexpr TypeSet kKeyTypes = {kIntegerTypes, kHalfTypes, DataType::kFloat32,
                                        DataType::kFloat64, DataType::kBool};
  int64_t dimension = 0;
  int32_t comparator = 0;

  void Fields(FieldList& field);
  std::vector<int> Subgraphs() const { return {comparator}; }
  std::vector<SortKey> Keys(const BoundNode& node) const;  // The first decides first.
  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
