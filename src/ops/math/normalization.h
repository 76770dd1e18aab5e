#pragma once

#include <string>

#include "graph/bound_node.h"
#include "ops/fused_activation.h"

namespace circlet {

// Over the last axis. An 8-bit input may give an int16 output. See quantized_softmax.h.
struct Softmax {
  static constexpr std::string_view kName = "SOFTMAX";
  static constexpr TypeSet kTypes = {DataType::kFloat32, kQuantizedTypes};
  float beta = 0;

  void Fields(FieldList& field) { field("beta", beta); }
  Shapes Infer(const BoundNode& node) const;
};

// Over the last axis.
struct LogSoftmax {
  static constexpr std::string_view kName = "LOG_SOFTMAX";
  static constexpr TypeSet kTypes = {DataType::kFloat32, kQuantizedTypes};
  Shapes Infer(const BoundNode& node) const;
};

// Over the last axis.
struct L2Normalization {
  static constexpr std::string_view kName = "L2_NORMALIZATION";
  static constexpr TypeSet kTypes = {DataType::kFloat32, k8BitTypes};
  static constexpr float kLeastNorm = 1e-6f;  // So that a row of zeros stays zero.
  Activation activation = Activation::kNone;

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

// x / (bias + alpha * s)^beta, where s sums the squares within `radius` along the last axis.
struct LocalResponseNormalization {
  static constexpr std::string_view kName = "LOCAL_RESPONSE_NORMALIZATION";
  static constexpr TypeSet kTypes = DataType::kFloat32;
  int32_t radius = 0;
  float bias = 0;
  float alpha = 0;
  float beta = 0;

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

// Inputs x, gamma and beta. Normalizes each channel of each image: [N,H,W,C] over H and W, or
// [N,C,L] over L.
struct InstanceNorm {
  static constexpr std::string_view kName = "INSTANCE_NORM";
  static constexpr TypeSet kTypes = DataType::kFloat32;
  float epsilon = 0;
  Activation activation = Activation::kNone;

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
  float Epsilon() const { return epsilon == 0 ? 1e-5f : epsilon; }  // As in ONE.
};

// Inputs x, gamma and optionally beta: gamma * x / sqrt(mean(x^2) + epsilon) + beta, over the last
// axis.
struct RmsNorm {
  static constexpr std::string_view kName = "RMS_NORM";
  static constexpr TypeSet kTypes = DataType::kFloat32;
  float epsilon = 0;

  void Fields(FieldList& field) { field("epsilon", epsilon); }
  Shapes Infer(const BoundNode& node) const;
  float Epsilon() const { return epsilon == 0 ? 1e-6f : epsilon; }  // As in ONE.
};

// Inputs x, scale, offset, mean and variance. In training the last two are the batch's own.
struct FusedBatchNorm {
  static constexpr std::string_view kName = "FusedBatchNormV3";
  static constexpr TypeSet kTypes = DataType::kFloat32;
  static constexpr OpTraits kTraits = {.custom = true};
  bool is_training = true;
  float epsilon = 1e-4f;
  std::string data_format = "NHWC";  // Or "NCHW".

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
  int ChannelAxis() const { return data_format == "NCHW" ? 1 : 3; }
};

// The orthonormal Walsh-Hadamard transform of each run of `hadamard_size` values, times `signs`.
struct HadamardRotation {
  static constexpr std::string_view kName = "aeq.hadamard_rotation";
  static constexpr TypeSet kTypes = DataType::kFloat32;
  static constexpr OpTraits kTraits = {.custom = true};
  int32_t hadamard_size = 0;
  std::vector<int64_t> signs;

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
