#pragma once

// StableHLO's gather and scatter, with the options of its specification. Both pair each element of
// a stack of windows (the gather's output, or the scatter's updates) with one of the operand.

#include <array>
#include <vector>

#include "graph/bound_node.h"
#include "ops/tensor/combiner.h"

namespace circlet {

struct WindowStack {
  Shape shape;
  // An axis of the stack either moves within the window, along this axis of the operand...
  std::array<int, kMaxRank> operand_axis{};
  // ...or, where that is -1, moves to another window's start, this far on in the indices.
  std::array<int64_t, kMaxRank> index_stride{};
  // The operand's axis for each coordinate of a start, and their distance in the indices.
  std::vector<int> start_axes;
  int64_t coordinate_stride = 0;
};

// Inputs: operand, start indices. A start is clamped so that its window fits.
struct StablehloGather {
  static constexpr std::string_view kName = "STABLEHLO_GATHER";
  std::vector<int64_t> offset_dims;
  std::vector<int64_t> collapsed_slice_dims;
  std::vector<int64_t> start_index_map;
  int64_t index_vector_dim = 0;
  std::vector<int64_t> slice_sizes;

  void Fields(FieldList& field);
  WindowStack Stack(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// Inputs: operand, start indices, updates. Updates that fall outside the operand are dropped.
struct StablehloScatter {
  static constexpr std::string_view kName = "STABLEHLO_SCATTER";
  std::vector<int64_t> update_window_dims;
  std::vector<int64_t> inserted_window_dims;
  std::vector<int64_t> scatter_dims_to_operand_dims;
  int64_t index_vector_dim = 0;
  int32_t body_subgraph = 0;

  void Fields(FieldList& field);
  std::vector<int> Subgraphs() const { return {body_subgraph}; }
  WindowStack Stack(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
