#pragma once

// The rules by which a runtime expects operators to be quantized.

#include <memory>
#include <optional>

#include "graph/graph.h"
#include "ops/fixed_point.h"

namespace circlet {

// What a node computes with, from the widest down.
enum class Width {
  kFloat,
  kHalfWeights,
  kIntegerWeights,  // Of the scheme's type, with float activations.
  kNibbleWeights,
  kInteger,  // Activations too.
};

struct Scheme {
  Width width = Width::kInteger;
  DataType activations = DataType::kInt8;  // int8, uint8 or int16.
  DataType weights = DataType::kInt8;
  bool integer_io = false;
  // ONE's arithmetic: plain rounding, no clipping, and no layer spared for being small.
  bool as_one = false;

  int steps() const { return activations == DataType::kInt16 ? 65534 : 255; }
  std::shared_ptr<const Quantization> QuantizationFor(Range<float> range) const;
};

// How an operator's quantized operands relate.
struct IntegerRule {
  enum Kind {
    kWeighted,  // See WeightedLayer.
    kFree,      // Each operand has its own scale.
    kFixed,     // The output's scale is given.
    kMoves,     // Every float operand has the scale of the first.
    kJoins,     // Every input has the scale of the output.
  };
  Kind kind;
  std::shared_ptr<const Quantization> output = nullptr;  // For kFixed.
};

// Nothing if the operator has no kernel for the scheme's activations.
std::optional<IntegerRule> IntegerRuleOf(const Node& node, const Scheme& scheme);

}  // namespace circlet
