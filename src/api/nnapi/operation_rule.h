#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "model.h"

namespace circlet::nnapi {

class Translator;

// A bit for each OperandCode.
using CodeSet = uint32_t;
inline constexpr CodeSet kFloats =
    1 << ANEURALNETWORKS_TENSOR_FLOAT32 | 1 << ANEURALNETWORKS_TENSOR_FLOAT16;
inline constexpr CodeSet kQuant8 =
    1 << ANEURALNETWORKS_TENSOR_QUANT8_ASYMM | 1 << ANEURALNETWORKS_TENSOR_QUANT8_ASYMM_SIGNED;
inline constexpr CodeSet kInts = 1 << ANEURALNETWORKS_TENSOR_INT32;
inline constexpr CodeSet kBools = 1 << ANEURALNETWORKS_TENSOR_BOOL8;
inline constexpr CodeSet kReals = kFloats | kQuant8;
inline constexpr CodeSet kNumbers = kReals | kInts;
inline constexpr CodeSet kSymmetric8 =
    1 << ANEURALNETWORKS_TENSOR_QUANT8_SYMM | 1 << ANEURALNETWORKS_TENSOR_QUANT8_SYMM_PER_CHANNEL;
inline constexpr CodeSet kTensors = kNumbers | kBools | kSymmetric8 |
                                    1 << ANEURALNETWORKS_TENSOR_QUANT16_SYMM |
                                    1 << ANEURALNETWORKS_TENSOR_QUANT16_ASYMM;

// The tensors that stand for an operation's outputs.
struct Results : std::vector<TensorId> {
  Results(TensorId only) : std::vector<TensorId>(1, only) {}
  Results(std::initializer_list<TensorId> list) : std::vector<TensorId>(list) {}
  Results(std::vector<TensorId> list) : std::vector<TensorId>(std::move(list)) {}
};

// All that the library knows of one operation.
struct OperationRule {
  int32_t code;
  std::string_view name;
  CodeSet types;  // That X may be.
  // The operand lists that it takes, each as "inputs>outputs", with spaces between them.
  //   X  a tensor of the one type that all of them share      i, b, f  an int, bool or float scalar
  //   T, F, I, B  any tensor; a float, int32 or bool one      s, M     any of those; a model
  //   A  any tensor or scalar
  // A letter may be followed by `?` if it can be omitted, and then by a count, or `*` for any.
  std::string_view forms;
  Results (*translate)(Translator& at);
  int max_rank = kMaxRank;  // Of X.
};

#define CIRCLET_OPERATION(name) ANEURALNETWORKS_##name, #name

// One for each file of translate/.
std::span<const OperationRule> ControlRules();
std::span<const OperationRule> ImageRules();
std::span<const OperationRule> MathRules();
std::span<const OperationRule> RecurrentRules();
std::span<const OperationRule> RegionRules();
std::span<const OperationRule> TensorRules();

const OperationRule& RuleOf(int32_t code);  // Throws if there is none.

// Throws unless the operands fit one of the rule's forms. Returns which inputs are optional.
std::vector<bool> MatchForm(const ModelDefinition& model, const Operation& operation);

std::string ToString(const Operation& operation);  // "operation 3 (CONV_2D)"

}  // namespace circlet::nnapi
