#pragma once

// Operators that exist only while a plan is made: the compiler puts one in place of several nodes,
// for a back end that accepts it. Those nodes were checked, and remain its definition. All values
// are float32.

#include <vector>

#include "graph/bound_node.h"

namespace circlet {

struct RaisedOp {
  Shapes Infer(const BoundNode& node) const { return node.Output().shape; }
};

// Layer or RMS normalization along the last axis:
//   (x - mean) / sqrt(mean((x - mean)^2) + epsilon) * gamma + beta
struct Norm : RaisedOp {
  static constexpr std::string_view kName = "circlet.norm";
  bool centered = false;  // Otherwise the mean is taken as 0.
  float epsilon = 0;
  std::vector<float> gamma;  // One for each column, or none, as is beta.
  std::vector<float> beta;

  void Fields(FieldList& field);
};

// softmax(query key^T * scale + mask) value, for each head. Inputs: query, key, value and
// optionally mask. They are read, and the result is written, through any transposes around them.
struct MaskedAttention : RaisedOp {
  static constexpr std::string_view kName = "circlet.masked_attention";
  // A mask this low hides its key. Keys that no query sees need not be read, so the length of a
  // cache is in effect given at run time.
  static constexpr float kHidden = -1e30f;

  // One matrix for each head, somewhere in a tensor. Distances are in floats.
  struct Matrices {
    std::vector<int64_t> starts;
    int64_t row_stride = 0;
    int64_t col_stride = 0;
  };
  int64_t queries = 0;
  int64_t keys = 0;
  int64_t depth = 0;
  int64_t value_depth = 0;
  float scale = 1;
  // A row for each query or key. The columns of `key` and `value` may be spread if their rows are
  // adjacent; those of the others are adjacent.
  Matrices query, key, value, mask, output;

  void Fields(FieldList& field);
};

}  // namespace circlet
