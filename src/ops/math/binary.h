#pragma once

// Element-wise operators of two inputs, which broadcast by NumPy's rule. Integers wrap.
// quantized_binary.h has the arithmetic of the quantized ones.

#include "graph/bound_node.h"
#include "ops/fused_activation.h"

namespace circlet {

inline constexpr TypeSet kArithmeticTypes = {DataType::kFloat32, kQuantizedTypes, kIndexTypes};

// Two inputs and an output, all of one type.
Shape InferBinary(const BoundNode& node, TypeSet types);

// Whether the node's narrow integers stand for reals. Without a scale they are plain integers.
bool IsQuantized(const BoundNode& node);

struct Add {
  static constexpr std::string_view kName = "ADD";
  static constexpr TypeSet kTypes = kArithmeticTypes;
  Activation activation = Activation::kNone;
  bool pot_scale_int16 = true;  // Int16 scales that are all powers of two need only shifts.

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

struct Sub {
  static constexpr std::string_view kName = "SUB";
  static constexpr TypeSet kTypes = kArithmeticTypes;
  Activation activation = Activation::kNone;
  bool pot_scale_int16 = true;  // Int16 scales that are all powers of two need only shifts.

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

// Quantized int16 inputs may also give an 8-bit output.
struct Mul {
  static constexpr std::string_view kName = "MUL";
  static constexpr TypeSet kTypes = {kArithmeticTypes, DataType::kUint32, DataType::kComplex64};
  Activation activation = Activation::kNone;

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

// Integers round toward zero. An integer or quantized divisor of zero fails the run.
struct Div {
  static constexpr std::string_view kName = "DIV";
  static constexpr TypeSet kTypes = kArithmeticTypes;
  Activation activation = Activation::kNone;

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

struct SquaredDifference {
  static constexpr std::string_view kName = "SQUARED_DIFFERENCE";
  static constexpr TypeSet kTypes = kArithmeticTypes;
  Shapes Infer(const BoundNode& node) const;
};

// x where it is not negative, and otherwise x times input 1.
struct Prelu {
  static constexpr std::string_view kName = "PRELU";
  static constexpr TypeSet kTypes = {DataType::kFloat32, kQuantizedTypes};
  Shapes Infer(const BoundNode& node) const;
};

// MAXIMUM and MINIMUM give NaN if either input is NaN.
struct Maximum {
  static constexpr std::string_view kName = "MAXIMUM";
  static constexpr TypeSet kTypes = kArithmeticTypes;
  Shapes Infer(const BoundNode& node) const { return InferBinary(node, kTypes); }
};

struct Minimum {
  static constexpr std::string_view kName = "MINIMUM";
  static constexpr TypeSet kTypes = kArithmeticTypes;
  Shapes Infer(const BoundNode& node) const { return InferBinary(node, kTypes); }
};

struct FloorDiv {
  static constexpr std::string_view kName = "FLOOR_DIV";
  static constexpr TypeSet kTypes = kArithmeticTypes;
  Shapes Infer(const BoundNode& node) const { return InferBinary(node, kTypes); }
};

// The remainder has the sign of the divisor.
struct FloorMod {
  static constexpr std::string_view kName = "FLOOR_MOD";
  static constexpr TypeSet kTypes = kArithmeticTypes;
  Shapes Infer(const BoundNode& node) const { return InferBinary(node, kTypes); }
};

// A negative integer exponent fails the run.
struct Pow {
  static constexpr std::string_view kName = "POW";
  static constexpr TypeSet kTypes = {DataType::kFloat32, DataType::kInt32};
  Shapes Infer(const BoundNode& node) const { return InferBinary(node, kTypes); }
};

// The inputs are y, then x.
struct Atan2 {
  static constexpr std::string_view kName = "ATAN2";
  static constexpr TypeSet kTypes = {DataType::kFloat32, DataType::kFloat64};
  Shapes Infer(const BoundNode& node) const { return InferBinary(node, kTypes); }
};

struct BitwiseXor {
  static constexpr std::string_view kName = "BITWISE_XOR";
  static constexpr TypeSet kTypes = kIntegerTypes;
  Shapes Infer(const BoundNode& node) const { return InferBinary(node, kTypes); }
};

// The count is clamped to [0, bits - 1].
struct RightShift {
  static constexpr std::string_view kName = "RIGHT_SHIFT";
  static constexpr TypeSet kTypes = kIntegerTypes;
  Shapes Infer(const BoundNode& node) const { return InferBinary(node, kTypes); }
};

struct LogicalAnd {
  static constexpr std::string_view kName = "LOGICAL_AND";
  static constexpr TypeSet kTypes = DataType::kBool;
  Shapes Infer(const BoundNode& node) const { return InferBinary(node, kTypes); }
};

struct LogicalOr {
  static constexpr std::string_view kName = "LOGICAL_OR";
  static constexpr TypeSet kTypes = DataType::kBool;
  Shapes Infer(const BoundNode& node) const { return InferBinary(node, kTypes); }
};

// The sum of any number of inputs of one shape.
struct AddN {
  static constexpr std::string_view kName = "ADD_N";
  static constexpr TypeSet kTypes = {DataType::kFloat32, kIndexTypes};
  Shapes Infer(const BoundNode& node) const;
};

struct AddV2 {
  static constexpr std::string_view kName = "AddV2";
  static constexpr TypeSet kTypes = {DataType::kFloat32, kIndexTypes};
  static constexpr OpTraits kTraits = {.custom = true};

  void Fields(FieldList& field) { field.Ignore("T"); }
  Shapes Infer(const BoundNode& node) const { return InferBinary(node, kTypes); }
};

// For bool, adding and the maximum are OR, and multiplying and the minimum AND.
struct StablehloArithmetic {
  static constexpr TypeSet kTypes = {DataType::kFloat32, DataType::kFloat16, DataType::kFloat64,
                                     kIntegerTypes, DataType::kBool};
  Shapes Infer(const BoundNode& node) const { return InferBinary(node, kTypes); }
};

struct StablehloAdd : StablehloArithmetic {
  static constexpr std::string_view kName = "STABLEHLO_ADD";
};

struct StablehloMultiply : StablehloArithmetic {
  static constexpr std::string_view kName = "STABLEHLO_MULTIPLY";
};

struct StablehloMaximum : StablehloArithmetic {
  static constexpr std::string_view kName = "STABLEHLO_MAXIMUM";
};

struct StablehloMinimum : StablehloArithmetic {
  static constexpr std::string_view kName = "STABLEHLO_MINIMUM";
};

struct StablehloAnd {
  static constexpr std::string_view kName = "STABLEHLO_AND";
  static constexpr TypeSet kTypes = {kIntegerTypes, DataType::kBool};
  Shapes Infer(const BoundNode& node) const { return InferBinary(node, kTypes); }
};

// A count outside [0, bits) gives 0.
struct StablehloShiftLeft {
  static constexpr std::string_view kName = "STABLEHLO_SHIFT_LEFT";
  static constexpr TypeSet kTypes = kIntegerTypes;
  Shapes Infer(const BoundNode& node) const { return InferBinary(node, kTypes); }
};

}  // namespace circlet
