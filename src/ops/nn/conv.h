#pragma once

// See weights.h for the types that these take. The bias is optional everywhere.

#include "ops/fused_activation.h"
#include "ops/nn/weights.h"
#include "ops/nn/window.h"

namespace circlet {

// Input [N,H,W,C], weights [O,kh,kw,C/groups], bias [O].
struct Conv2D {
  static constexpr std::string_view kName = "CONV_2D";
  Window window;
  Activation activation = Activation::kNone;
  DataType quantized_bias_type = DataType::kFloat32;  // Here float32 means unstated.
  bool weight_only = false;  // See WeightedOperands. Only the compiler sets it.

  void Fields(FieldList& field);
  WindowGeometry Geometry(const BoundNode& node) const;
  WeightedOperands Operands(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// Input [N,H,W,C], weights [1,kh,kw,O], bias [O]. Output channel o reads channel o / (O / C).
struct DepthwiseConv2D {
  static constexpr std::string_view kName = "DEPTHWISE_CONV_2D";
  Window window;
  Activation activation = Activation::kNone;

  void Fields(FieldList& field);
  WindowGeometry Geometry(const BoundNode& node) const;
  WeightedOperands Operands(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// The output's shape, weights [O,kh,kw,C], input [N,H,W,C], bias [O].
struct TransposeConv {
  static constexpr std::string_view kName = "TRANSPOSE_CONV";
  static constexpr OpTraits kTraits = {.typed_input = 2};
  Window window;
  Activation activation = Activation::kNone;
  DataType quantized_bias_type = DataType::kFloat32;

  void Fields(FieldList& field);
  WindowGeometry Geometry(const BoundNode& node) const;
  WeightedOperands Operands(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// MediaPipe's transposed convolution: input [N,H,W,C], weights [O,kh,kw,C], bias [O].
struct TransposeConvBias {
  static constexpr std::string_view kName = "Convolution2DTransposeBias";
  static constexpr OpTraits kTraits = {.custom = true};
  Window window;
  Activation activation = Activation::kNone;

  void Fields(FieldList& field);
  WindowGeometry Geometry(const BoundNode& node) const;
  WeightedOperands Operands(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
