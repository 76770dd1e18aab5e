#pragma once

#include <span>

#include "builder.h"

namespace circlet::opencl {

struct Operator {
  const char* name;
  uint32_t types;
  void (*check)(const Node& node, const Device& device);  // Throws to decline. May be null.
  void (*plan)(const Node& node, Builder& builder);
};

std::span<const Operator> AllOperators();
const Operator& OperatorOf(const Node& node);

// One output value of an element-wise node. $0, $1... stand for its inputs' values.
struct Formula {
  std::string expression;
  std::string table = {};             // The 256 bytes that $table stands for.
  std::vector<int64_t> numbers = {};  // For {0}, {1}...: a general kernel takes them as arguments.
};
Formula FormulaOf(const Node& node, const Device& device);  // Throws if there is none.

inline bool IsFloat(const Tensor& tensor) { return tensor.type == CIRCLET_FLOAT32; }
inline bool Is8Bit(const Tensor& tensor) {
  return tensor.type == CIRCLET_INT8 || tensor.type == CIRCLET_UINT8;
}
bool IsMoved(const Tensor& tensor);  // Whether its type is one that kernels copy.
inline int32_t ZeroPoint(const Tensor& tensor, int64_t channel = 0) {
  return tensor.scale_count == 0 ? 0 : tensor.zero_points[tensor.scale_count > 1 ? channel : 0];
}
// "lowest, highest" for the node's output: of its fused activation, or else of its type.
std::string BoundsOf(const Node& node);
// Defines LANES, VALUE (the type of that many values), QUANTIZED, the zero points and BOUNDS.
void DefineArithmetic(Kernel& kernel, const Node& node, const Tensor& input, int lanes);
// Defines MANTISSA and SHIFT, for a node with one multiplier.
void DefineMultiplier(Kernel& kernel, const Node& node);

// Rows and columns of an input that are zeros from a PAD, and are not in memory.
struct Margins {
  int64_t top = 0, bottom = 0, left = 0, right = 0;
};
Margins MarginsOf(const Node* pad);  // Null has none.
// Defines the sizes of the input, the output and the window that slides over them.
void DefineWindow(Kernel& kernel, const Node& node, const Tensor& input, int64_t height,
                  int64_t width, Margins margins = {});
void CheckWindow(const Node& node);

void CheckElementwise(const Node& node, const Device& device);
void PlanElementwise(const Node& node, Builder& builder);

void CheckWeighted(const Node& node, const Device& device);
void PlanConvolution(const Node& node, Builder& builder);
void PlanDepthwise(const Node& node, Builder& builder);
void CheckMatMul(const Node& node, const Device& device);
void PlanMatMul(const Node& node, Builder& builder);

void CheckPool(const Node& node, const Device& device);
void PlanPool(const Node& node, Builder& builder);
void CheckReduction(const Node& node, const Device& device);
void PlanReduction(const Node& node, Builder& builder);
void CheckRows(const Node& node, const Device& device);
void PlanRows(const Node& node, Builder& builder);
float EpsilonOf(const Node& rms_norm);
void CheckResize(const Node& node, const Device& device);
void PlanResize(const Node& node, Builder& builder);

void PlanView(const Node& node, Builder& builder);
void CheckStridedCopy(const Node& node, const Device& device);
void PlanStridedCopy(const Node& node, Builder& builder);
void CheckJoin(const Node& node, const Device& device);
void PlanJoin(const Node& node, Builder& builder);
void CheckSplit(const Node& node, const Device& device);
void PlanSplit(const Node& node, Builder& builder);
void CheckPad(const Node& node, const Device& device);
void PlanPad(const Node& node, Builder& builder);
void CheckGather(const Node& node, const Device& device);
void PlanGather(const Node& node, Builder& builder);

void PlanRotary(const Node& node, Builder& builder);
void CheckAttention(const Node& node, const Device& device);
void PlanAttention(const Node& node, Builder& builder);
void CheckMaskedAttention(const Node& node, const Device& device);
void PlanMaskedAttention(const Node& node, Builder& builder);

}  // namespace circlet::opencl
