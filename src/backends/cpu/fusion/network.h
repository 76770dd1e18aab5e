// The stages of consecutive layers and the images that flow between them.
#pragma once

#include <deque>
#include <vector>

#include "backends/cpu/layers/layer.h"
#include "backends/cpu/planning/planner.h"

namespace circlet::cpu {

inline constexpr int kNone = -1;

struct Value {
  Extent extent;
  DataType type;
  const Operand* tensor = nullptr;  // Null between two stages of one layer.
  int producer = kNone;
  int last_reader = kNone;
  int reads = 0;             // By nodes whose stages take it row by row.
  Index first_channel = -1;  // If not negative, it is a part of `tensor`.

  Index element_bytes() const { return static_cast<Index>(ElementSize(type)); }
  double bytes() const { return 1.0 * extent.elements() * element_bytes(); }
  bool is_float() const { return type == DataType::kFloat32; }
  // Whether anything else needs it, so that it must be a dense tensor.
  bool is_tensor() const {
    return tensor && (producer == kNone || first_channel >= 0 || reads != tensor->readers);
  }
};

struct Link {
  StagePtr stage;
  Layer* layer = nullptr;
  int input = kNone;  // Values.
  int addend = kNone;
  int output = kNone;
  int earliest = 0;  // Its chain begins no earlier, since it needs all of some earlier output.
  bool main = true;  // False for a stage that only rearranges for the layer's main one.

  bool is_mean() const { return layer->kind == Layer::kMean; }
};

struct Network {
  Network(std::vector<Layer>& layers, Planner& planner);

  // Whether a chain that ends before link `end` must store this link's whole output.
  bool Outlives(int link, int end) const {
    const Value& value = values[links[link].output];
    return value.is_tensor() || value.last_reader >= end || value.reads == 0;
  }
  // In bytes. Pixels of floats that are not a tensor start at whole vectors, and spread over the
  // cache's sets. All others are dense.
  Index PixelStride(const Value& value) const;
  Index RowBytes(const Value& value) const { return value.extent.width * PixelStride(value); }

  Isa isa;
  std::vector<Link> links;  // In a runnable order.
  std::vector<Value> values;
  std::deque<Operand> half_images;  // See halves.h.
};

}  // namespace circlet::cpu
