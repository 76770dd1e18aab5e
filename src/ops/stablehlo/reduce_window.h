#pragma once

// Pooling over every axis: each output is an initial value combined with a window of the input.

#include <array>
#include <vector>

#include "graph/bound_node.h"
#include "ops/tensor/combiner.h"
#include "ops/tensor/strided_copy.h"

namespace circlet {

struct WindowReduction {
  Combiner combiner;
  Shape padded;   // The input, with the initial value around and between its elements.
  Region input;   // Where the input lies in that.
  Region window;  // The first output's window in that.
  Region starts;  // Where the windows start in that. Its size is the output's shape.
};

// Inputs: data, initial value. The body subgraph tells how values combine.
struct StablehloReduceWindow {
  static constexpr std::string_view kName = "STABLEHLO_REDUCE_WINDOW";
  std::vector<int64_t> window_dimensions;
  // Left empty, these four have no effect.
  std::vector<int64_t> window_strides;
  std::vector<int64_t> base_dilations;
  std::vector<int64_t> window_dilations;
  std::vector<int64_t> padding;  // Low and high for each axis.
  int32_t body_subgraph = 0;

  void Fields(FieldList& field);
  std::vector<int> Subgraphs() const { return {body_subgraph}; }
  WindowReduction Resolve(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const { return Resolve(node).starts.size; }
};

// Inputs: data, initial value, window shape, strides, dilations.
struct ReduceWindow {
  static constexpr std::string_view kName = "REDUCE_WINDOW";
  enum class Function { kUnsupported, kAdd, kMul, kMinimum, kMaximum, kAll, kAny, kLast = kAny };
  Function function = Function::kUnsupported;

  void Fields(FieldList& field);
  WindowReduction Resolve(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const { return Resolve(node).starts.size; }
};

}  // namespace circlet
