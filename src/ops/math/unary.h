#pragma once

// Element-wise operators of one input. quantized_unary.h has their quantized forms.

#include <cmath>

#include "graph/bound_node.h"
#include "ops/fixed_point.h"

namespace circlet {

inline constexpr TypeSet kRealTypes = {DataType::kFloat32, kQuantizedTypes};

// One input and an output of its type, which must have a scale if it is a narrow integer.
Shape InferUnary(const BoundNode& node, TypeSet types);

// What the operators of this file share. Each adds `float operator()(float) const`, its formula.
struct RealFunction {
  static constexpr TypeSet kTypes = kRealTypes;
  Shapes Infer(const BoundNode& node) const { return InferUnary(node, kTypes); }
};

// Those that also take float64 and plain signed integers.
struct NumberFunction {
  static constexpr TypeSet kTypes = {kRealTypes, kIndexTypes, DataType::kFloat64};
  Shapes Infer(const BoundNode& node) const;
};

struct Abs : NumberFunction {
  static constexpr std::string_view kName = "ABS";
  float operator()(float x) const { return std::abs(x); }
};

struct Neg : NumberFunction {
  static constexpr std::string_view kName = "NEG";
  float operator()(float x) const { return -x; }
};

struct Square : NumberFunction {
  static constexpr std::string_view kName = "SQUARE";
  float operator()(float x) const { return x * x; }
};

struct Sign : NumberFunction {
  static constexpr std::string_view kName = "SIGN";
  float operator()(float x) const { return static_cast<float>((x > 0) - (x < 0)); }
};

struct Floor : RealFunction {
  static constexpr std::string_view kName = "FLOOR";
  float operator()(float x) const { return std::floor(x); }
};

struct Ceil : RealFunction {
  static constexpr std::string_view kName = "CEIL";
  float operator()(float x) const { return std::ceil(x); }
};

// Ties go to the even neighbour.
struct Round : RealFunction {
  static constexpr std::string_view kName = "ROUND";
  float operator()(float x) const { return std::nearbyint(x); }
};

struct Sqrt : RealFunction {
  static constexpr std::string_view kName = "SQRT";
  float operator()(float x) const { return std::sqrt(x); }
};

struct Rsqrt : RealFunction {
  static constexpr std::string_view kName = "RSQRT";
  float operator()(float x) const { return 1 / std::sqrt(x); }
};

struct Exp : RealFunction {
  static constexpr std::string_view kName = "EXP";
  float operator()(float x) const { return std::exp(x); }
};

struct Log : RealFunction {
  static constexpr std::string_view kName = "LOG";
  float operator()(float x) const { return std::log(x); }
};

struct Sin : RealFunction {
  static constexpr std::string_view kName = "SIN";
  float operator()(float x) const { return std::sin(x); }
};

struct Cos : RealFunction {
  static constexpr std::string_view kName = "COS";
  float operator()(float x) const { return std::cos(x); }
};

struct Erf : RealFunction {
  static constexpr std::string_view kName = "Erf";
  static constexpr OpTraits kTraits = {.custom = true};

  void Fields(FieldList& field) { field.Ignore("T"); }
  float operator()(float x) const { return std::erf(x); }
};

struct Relu : RealFunction {
  static constexpr std::string_view kName = "RELU";
  static constexpr Range<float> kRange = {0, INFINITY};
  float operator()(float x) const { return kRange.Clamp(x); }
};

struct Relu6 : RealFunction {
  static constexpr std::string_view kName = "RELU6";
  static constexpr Range<float> kRange = {0, 6};
  float operator()(float x) const { return kRange.Clamp(x); }
};

struct ReluN1To1 : RealFunction {
  static constexpr std::string_view kName = "RELU_N1_TO_1";
  static constexpr Range<float> kRange = {-1, 1};
  float operator()(float x) const { return kRange.Clamp(x); }
};

struct Relu0To1 : RealFunction {
  static constexpr std::string_view kName = "RELU_0_TO_1";
  static constexpr Range<float> kRange = {0, 1};
  float operator()(float x) const { return kRange.Clamp(x); }
};

struct LeakyRelu : RealFunction {
  static constexpr std::string_view kName = "LEAKY_RELU";
  float alpha = 0;

  void Fields(FieldList& field) { field("alpha", alpha); }
  float operator()(float x) const { return x > 0 ? x : x * alpha; }
};

struct Elu : RealFunction {
  static constexpr std::string_view kName = "ELU";
  float operator()(float x) const { return x < 0 ? std::expm1(x) : x; }
};

struct Logistic : RealFunction {
  static constexpr std::string_view kName = "LOGISTIC";
  float operator()(float x) const { return 1 / (1 + std::exp(-x)); }
};

struct Tanh : RealFunction {
  static constexpr std::string_view kName = "TANH";
  float operator()(float x) const { return std::tanh(x); }
};

struct HardSwish : RealFunction {
  static constexpr std::string_view kName = "HARD_SWISH";
  float operator()(float x) const { return x * Relu6::kRange.Clamp(x + 3) / 6; }
};

struct Gelu : RealFunction {
  static constexpr std::string_view kName = "GELU";
  bool approximate = false;  // By tanh in place of the error function.

  void Fields(FieldList& field) { field("approximate", approximate); }
  float operator()(float x) const;
};

struct LogicalNot {
  static constexpr std::string_view kName = "LOGICAL_NOT";
  static constexpr TypeSet kTypes = DataType::kBool;
  Shapes Infer(const BoundNode& node) const { return InferUnary(node, kTypes); }
};

// A complex input gives a real output of the same precision.
struct ComplexPart {
  static constexpr TypeSet kTypes = {DataType::kComplex64, DataType::kComplex128};
  Shapes Infer(const BoundNode& node) const;
};

struct RealPart : ComplexPart {
  static constexpr std::string_view kName = "REAL";
};

struct ImagPart : ComplexPart {
  static constexpr std::string_view kName = "IMAG";
};

struct ComplexAbs : ComplexPart {
  static constexpr std::string_view kName = "COMPLEX_ABS";
};

}  // namespace circlet
