#pragma once

// See weights.h for the types that these take.

#include "ops/fused_activation.h"
#include "ops/nn/weights.h"

namespace circlet {

// [rows, depth] times [depth, columns].
struct MatrixSizes {
  int64_t rows = 0;
  int64_t depth = 0;
  int64_t columns = 0;
};

// Input of any shape, read as rows of K values; weights [O,K] with K > 0; optional bias [O].
struct FullyConnected {
  static constexpr std::string_view kName = "FULLY_CONNECTED";
  enum class Format {
    kDefault = 0,
    // uint8 in blocks of 4 rows by 16 columns, sign bits flipped. There may be a second output,
    // a workspace shaped like the input, whose contents mean nothing.
    kShuffled4x16Int8 = 1,
    kShuffled16x1Float32 = 127,  // [O/16][K][16]
    kLast = kShuffled16x1Float32
  };
  Activation activation = Activation::kNone;
  Format weights_format = Format::kDefault;
  bool keep_num_dims = false;
  bool asymmetric_quantize_inputs = false;
  DataType quantized_bias_type = DataType::kFloat32;  // Here float32 means unstated.
  bool weight_only = false;  // See WeightedOperands. Only the compiler sets it.

  void Fields(FieldList& field);
  MatrixSizes Sizes(const BoundNode& node) const;
  WeightedOperands Operands(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// [..., M, K] times [..., K, N], with the leading axes broadcast. adj_* swaps an operand's last two
// axes. The right operand plays the part of the weights.
struct BatchMatMul {
  static constexpr std::string_view kName = "BATCH_MATMUL";
  bool adj_x = false;
  bool adj_y = false;
  bool asymmetric_quantize_inputs = false;

  void Fields(FieldList& field);
  MatrixSizes Sizes(const BoundNode& node) const;
  WeightedOperands Operands(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// ONE's custom name for the same.
struct BatchMatMulV2 : BatchMatMul {
  static constexpr std::string_view kName = "BatchMatMulV2";
  static constexpr OpTraits kTraits = {.custom = true};

  void Fields(FieldList& field);
};

// Which matrix of `operand` goes into matrix `index` of a BatchMatMul's `output`.
int64_t BroadcastMatrixIndex(const Shape& operand, const Shape& output, int64_t index);

}  // namespace circlet
