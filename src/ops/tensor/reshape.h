#pragma once

// Operators whose output is the bytes of input 0 under another shape, and those that report shapes.

#include <vector>

#include "graph/bound_node.h"
#include "ops/packed.h"

namespace circlet {

inline constexpr TypeSet kReshapedTypes = {kPlainTypes, DataType::kString, kPackedTypes};

// Takes the new shape from input 1 if that is a vector, else from the option. One size may be -1.
struct Reshape {
  static constexpr std::string_view kName = "RESHAPE";
  std::vector<int64_t> new_shape;

  void Fields(FieldList& field);
  Shape OutputShape(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// Drops the listed axes of size 1, or all of them if none is listed.
struct Squeeze {
  static constexpr std::string_view kName = "SQUEEZE";
  std::vector<int64_t> squeeze_dims;

  void Fields(FieldList& field);
  Shape OutputShape(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// Inputs: data, axis.
struct ExpandDims {
  static constexpr std::string_view kName = "EXPAND_DIMS";

  Shape OutputShape(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// A narrower output type adds a last axis, and a wider one consumes it.
struct Bitcast {
  static constexpr std::string_view kName = "BITCAST";

  Shapes Infer(const BoundNode& node) const;
};

// The identity, since sparse constants are made dense as they are read.
struct Densify {
  static constexpr std::string_view kName = "DENSIFY";

  Shapes Infer(const BoundNode& node) const;
};

struct ShapeOf {
  static constexpr std::string_view kName = "SHAPE";
  static constexpr OpTraits kTraits = {.shape_only = true, .typed_input = -1};

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

struct RankOf {
  static constexpr std::string_view kName = "RANK";
  static constexpr OpTraits kTraits = {.shape_only = true, .typed_input = -1};

  Shapes Infer(const BoundNode& node) const;
};

// The shape that two shapes, given as vectors, broadcast to.
struct BroadcastArgs {
  static constexpr std::string_view kName = "BROADCAST_ARGS";

  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
