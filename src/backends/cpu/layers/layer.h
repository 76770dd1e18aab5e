// A node of the convolution family, together with the neighbours that are fused into it.
#pragma once

#include <optional>
#include <vector>

#include "backends/cpu/layers/byte_stage.h"
#include "backends/cpu/layers/float_stage.h"
#include "graph/bound_node.h"
#include "ops/nn/window.h"

namespace circlet::cpu {

struct Layer {
  // Matrix products are kConv, over an image that is one pixel wide.
  enum Kind {
    kConv,
    kDepthwise,
    kTransposeConv,
    kMaxPool,
    kAveragePool,
    kResize,
    kNearest,
    kSlice,
    kMean,
    kMap,
    kConversion  // To or from float16.
  };

  // An average pool or a resize that has a filter applies that first, to each pixel.
  Kind kind = kMap;
  const BoundNode* head = nullptr;
  std::vector<const BoundNode*> nodes = {};
  Index batch = 1;
  Geometry geometry = {};
  f32::Tail tail = {};  // Of which 8-bit layers use only the number of the addend's channels.
  ByteTail byte_tail = {};

  const Operand* input = nullptr;
  const Operand* output = nullptr;
  const Operand* filter = nullptr;  // This and the next three are optional.
  const Operand* bias = nullptr;
  const Operand* addend = nullptr;
  const Operand* scale = nullptr;  // For each channel, and perhaps for each image.

  // If not negative, the layer writes only the channels of `output` from this one on.
  Index first_channel = -1;
  Index first_input_channel = 0;  // kSlice.
  bool rereads = false;           // kSlice: an earlier layer of the same node has read the input.
  Index groups = 1;
  bool input_major = false;      // The filter is [input][output].
  bool quantizes_input = false;  // A dynamic-range product.
  bool pad_counts = false;       // Pooling: the padding is zeros.
  // One for each channel: the activation's slopes, or else a constant scale.
  std::vector<float> constants = {};
  bool scales_by_constants = false;
  // Set by SkipUnreadPixels: from the addend to those of its pixels that are still needed.
  std::optional<Geometry> addend_sampling = {};

  // Set by ComputeInHalves: its images are float16, and all numbers of channels count pairs.
  bool halves = false;
  bool odd_input = false;  // The last pair of the input ends with a zero that the filter lacks.

  // Which of its 8-bit tensors are stored with their top bits inverted.
  bool flipped_input = false;
  bool flipped_output = false;

  DataType type() const { return input->dtype; }
  Index element_bytes() const { return static_cast<Index>(ElementSize(type())); }
  bool is_float() const { return type() == DataType::kFloat32; }
  Extent addend_extent() const {
    const Extent& sums = geometry.output;
    return addend_sampling ? addend_sampling->input
                           : Extent{sums.height, sums.width, tail.addend_channels};
  }
  bool has_constant_weights() const { return filter->constant() && (!bias || bias->constant()); }
};

// A layer's stages. Only one of them has weights, and only the main one has a tail.
struct Stages {
  StagePtr main = nullptr;
  StagePtr before = nullptr;
  StagePtr after = nullptr;

  double cycles() const {
    return main->traits().cycles + (before ? before->traits().cycles : 0) +
           (after ? after->traits().cycles : 0);
  }
};

// Kernels work on a padded copy, or on every phase of a stride, so both must stay in proportion.
bool InProportion(const WindowAxis& axis, bool transposed = false);

// A transposed convolution as a plain one that computes every phase of the strides, and a copy.
struct PhaseGeometry {
  Geometry conv;
  Geometry spread;
};
PhaseGeometry PhasesOf(const Geometry& transposed);

Extent ExtentOf(const Operand& image);  // Of rank 4.

// The layer of this node alone, if it is one of the family, on float32 or 8-bit images. Products
// and resizes may also be of int16.
std::optional<Layer> DescribeLayer(const BoundNode& node);

}  // namespace circlet::cpu
