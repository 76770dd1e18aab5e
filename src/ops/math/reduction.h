#pragma once

#include <array>

#include "graph/bound_node.h"
#include "ops/fixed_point.h"

namespace circlet {

// Reduces input 0 over the axes in input 1, which may repeat and count from the end.
struct Reduction {
  static constexpr TypeSet kTypes = {DataType::kFloat32, kQuantizedTypes, kIndexTypes};
  bool keep_dims = false;

  void Fields(FieldList& field) { field("keep_dims", keep_dims); }
  // Checks the operands' types and the axes.
  Shape ReducedShape(const BoundNode& node, TypeSet types) const;
};

// Of a checked reduction: for each axis of the input, whether it is reduced.
std::array<bool, kMaxRank> ReducedAxes(const BoundNode& node);
// How many inputs go into each output.
int64_t ReducedCount(const BoundNode& node);

struct Mean : Reduction {
  static constexpr std::string_view kName = "MEAN";
  Shapes Infer(const BoundNode& node) const;
};

struct Sum : Reduction {
  static constexpr std::string_view kName = "SUM";
  Shapes Infer(const BoundNode& node) const;
};

struct ReduceProd : Reduction {
  static constexpr std::string_view kName = "REDUCE_PROD";
  Shapes Infer(const BoundNode& node) const;
};

struct ReduceMax : Reduction {
  static constexpr std::string_view kName = "REDUCE_MAX";
  Shapes Infer(const BoundNode& node) const;
};

struct ReduceMin : Reduction {
  static constexpr std::string_view kName = "REDUCE_MIN";
  Shapes Infer(const BoundNode& node) const;
};

struct ReduceAny : Reduction {
  static constexpr std::string_view kName = "REDUCE_ANY";
  static constexpr TypeSet kTypes = DataType::kBool;
  Shapes Infer(const BoundNode& node) const { return ReducedShape(node, kTypes); }
};

struct ReduceAll : Reduction {
  static constexpr std::string_view kName = "REDUCE_ALL";
  static constexpr TypeSet kTypes = DataType::kBool;
  Shapes Infer(const BoundNode& node) const { return ReducedShape(node, kTypes); }
};

struct CustomAll : ReduceAll {
  static constexpr std::string_view kName = "All";
  static constexpr OpTraits kTraits = {.custom = true};

  void Fields(FieldList& field);
};

// A quantized MEAN or SUM is Rescale(the sum of (x - input zero point), this) + output zero point.
// For MEAN the mantissa includes 1 / count, so it may be as low as 2^29, or lower at shift -31.
Multiplier MeanMultiplier(const TensorType& input, const TensorType& output, int64_t count);
// A quantized REDUCE_PROD applies this by RescaleWide once for each factor.
Multiplier ProductMultiplier(const TensorType& input, const TensorType& output, int64_t count);

// The index of the extreme value along the axis in input 1. Ties take the lowest.
struct ArgExtreme {
  static constexpr TypeSet kTypes = {Reduction::kTypes, DataType::kBool};

  // The output tensor states its own type.
  void Fields(FieldList& field) { field.Ignore("output_type"); }
  Shapes Infer(const BoundNode& node) const;
};

struct ArgMax : ArgExtreme {
  static constexpr std::string_view kName = "ARG_MAX";
};

struct ArgMin : ArgExtreme {
  static constexpr std::string_view kName = "ARG_MIN";
};

// Running sums along the axis in input 1.
struct Cumsum {
  static constexpr std::string_view kName = "CUMSUM";
  static constexpr TypeSet kTypes = {DataType::kFloat32, kIndexTypes};
  bool exclusive = false;
  bool reverse = false;

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
