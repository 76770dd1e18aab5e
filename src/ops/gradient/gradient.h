#pragma once

// TensorFlow's operators for training. A model with training signatures has them as Flex operators,
// and our own gradients use them too. Values are float32, and images are NHWC.

#include <cmath>
#include <string>
#include <vector>

#include "graph/bound_node.h"
#include "ops/fixed_point.h"
#include "ops/nn/window.h"

namespace circlet {

// Inputs: a gradient, and the input or output of the activation. Passes the gradient where that
// lies strictly within kRange.
struct ReluGrad {
  static constexpr std::string_view kName = "FlexReluGrad";
  static constexpr OpTraits kTraits = {.custom = true};
  static constexpr Range<float> kRange = {0, INFINITY};
  Shapes Infer(const BoundNode& node) const;
};

struct Relu6Grad : ReluGrad {
  static constexpr std::string_view kName = "FlexRelu6Grad";
  static constexpr Range<float> kRange = {0, 6};
};

// A Window as TensorFlow spells it. The lists have an entry, or a pair, for each of the four axes.
struct WindowGradient {
  std::vector<int64_t> strides = {1, 1, 1, 1};
  std::vector<int64_t> dilations = {1, 1, 1, 1};
  std::string padding = "VALID";  // Or "SAME", or "EXPLICIT".
  std::vector<int64_t> explicit_paddings = {};
  std::string data_format = "NHWC";

  static WindowGradient Of(const WindowGeometry& forward);
  void Fields(FieldList& field);
  // Of the forward operator, with `channels` outputs. Checks `gradient` against it.
  WindowGeometry Forward(const Shape& input, int64_t height, int64_t width, int64_t channels,
                         const Operand& gradient) const;
};

// Inputs: the convolution's input, the shape [H,W,C/groups,O] of its filter, its output's gradient.
struct Conv2DBackpropFilter : WindowGradient {
  static constexpr std::string_view kName = "FlexConv2DBackpropFilter";
  static constexpr OpTraits kTraits = {.custom = true};
  WindowGeometry Geometry(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// The same, for a filter [H,W,C,multiplier].
struct DepthwiseBackpropFilter : WindowGradient {
  static constexpr std::string_view kName = "FlexDepthwiseConv2dNativeBackpropFilter";
  static constexpr OpTraits kTraits = {.custom = true};
  WindowGeometry Geometry(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// Inputs: the shape of the convolution's input, its filter [H,W,C/groups,O], its output's gradient.
struct Conv2DBackpropInput : WindowGradient {
  static constexpr std::string_view kName = "FlexConv2DBackpropInput";
  static constexpr OpTraits kTraits = {.custom = true, .typed_input = 1};
  WindowGeometry Geometry(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// The same, for a filter [H,W,C,multiplier].
struct DepthwiseBackpropInput : WindowGradient {
  static constexpr std::string_view kName = "FlexDepthwiseConv2dNativeBackpropInput";
  static constexpr OpTraits kTraits = {.custom = true, .typed_input = 1};
  WindowGeometry Geometry(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

struct PoolGradient : WindowGradient {
  std::vector<int64_t> ksize = {1, 1, 1, 1};
  void Fields(FieldList& field);
  WindowGeometry Forward(const Shape& input, const Operand& gradient) const;
};

// Inputs: the pool's input, its output, and that one's gradient, which goes to the first maximum of
// each window.
struct MaxPoolGrad : PoolGradient {
  static constexpr std::string_view kName = "FlexMaxPoolGrad";
  static constexpr OpTraits kTraits = {.custom = true};
  WindowGeometry Geometry(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// Inputs: the shape of the pool's input, its output's gradient.
struct AvgPoolGrad : PoolGradient {
  static constexpr std::string_view kName = "FlexAvgPoolGrad";
  static constexpr OpTraits kTraits = {.custom = true, .typed_input = 1};
  WindowGeometry Geometry(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// For each of two shapes, given as vectors: the axes of their broadcast to sum its gradient over.
struct BroadcastGradientArgs {
  static constexpr std::string_view kName = "FlexBroadcastGradientArgs";
  static constexpr OpTraits kTraits = {.custom = true};
  static std::vector<int64_t> Axes(const BoundNode& node, int which);
  Shapes Infer(const BoundNode& node) const;
};

// These two use a file (see graph/tensor_file.h). Input 0 is its path, which must come straight
// from the caller: a model cannot make one up.

// Inputs: the path, a vector of names, and a tensor for each.
struct SaveTensors {
  static constexpr std::string_view kName = "FlexSave";
  static constexpr OpTraits kTraits = {.stateful = true, .custom = true};
  Shapes Infer(const BoundNode& node) const;
};

// Inputs: the path, one name.
struct RestoreTensor {
  static constexpr std::string_view kName = "FlexRestore";
  static constexpr OpTraits kTraits = {.stateful = true, .custom = true};
  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
