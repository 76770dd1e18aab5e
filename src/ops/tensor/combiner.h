#pragma once

#include "graph/tensor_type.h"

namespace circlet {

// How an operator that scatters or reduces folds a value into what it has so far.
enum class Combiner { kReplace, kAdd, kMultiply, kMinimum, kMaximum };

inline constexpr TypeSet kCombinedTypes = {kIntegerTypes, DataType::kBool, DataType::kFloat16,
                                           DataType::kFloat32, DataType::kFloat64};

}  // namespace circlet
