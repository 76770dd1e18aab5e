#pragma once

#include "graph/bound_node.h"

namespace circlet {

// Two inputs of one type, which broadcast, give a bool.
struct Ordering {
  static constexpr TypeSet kTypes = {DataType::kFloat32, kQuantizedTypes, kIndexTypes,
                                     DataType::kBool};
  Shapes Infer(const BoundNode& node) const;
};

struct Equality {
  static constexpr TypeSet kTypes = {Ordering::kTypes, DataType::kString};
  Shapes Infer(const BoundNode& node) const;
};

struct Equal : Equality {
  static constexpr std::string_view kName = "EQUAL";
};

struct NotEqual : Equality {
  static constexpr std::string_view kName = "NOT_EQUAL";
};

struct Less : Ordering {
  static constexpr std::string_view kName = "LESS";
};

struct LessEqual : Ordering {
  static constexpr std::string_view kName = "LESS_EQUAL";
};

struct Greater : Ordering {
  static constexpr std::string_view kName = "GREATER";
};

struct GreaterEqual : Ordering {
  static constexpr std::string_view kName = "GREATER_EQUAL";
};

// Input 1 where input 0 is true, otherwise input 2. The condition has their shape, or is one value,
// or is a vector that picks along their first axis.
struct Select {
  static constexpr std::string_view kName = "SELECT";
  static constexpr TypeSet kTypes = kPlainTypes;
  static constexpr OpTraits kTraits = {.typed_input = 1};

  Shapes Infer(const BoundNode& node) const;
  // The shape under which the condition broadcasts against the values.
  static Shape ConditionShape(const BoundNode& node);
};

// The same, with all three inputs broadcast.
struct SelectV2 {
  static constexpr std::string_view kName = "SELECT_V2";
  static constexpr TypeSet kTypes = kPlainTypes;
  static constexpr OpTraits kTraits = {.typed_input = 1};

  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
