#pragma once

// Hash tables belong to a session, and all of its subgraphs share them.

#include "graph/bound_node.h"

namespace circlet {

inline constexpr TypeSet kTableKeyTypes = {kIndexTypes, DataType::kString};

// The handle of the table with this id. The types are those of what is imported into it.
struct Hashtable {
  static constexpr std::string_view kName = "HASHTABLE";
  static constexpr OpTraits kTraits = {.stateful = true};
  int32_t table_id = 0;
  DataType key_dtype = DataType::kFloat32;
  DataType value_dtype = DataType::kFloat32;

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

// Inputs: a handle, keys, values. Only a table's first import counts, and a key's first value.
struct HashtableImport {
  static constexpr std::string_view kName = "HASHTABLE_IMPORT";
  static constexpr OpTraits kTraits = {.stateful = true, .typed_input = 1};

  Shapes Infer(const BoundNode& node) const;
};

// Inputs: a handle, keys, the value for keys that the table lacks.
struct HashtableFind {
  static constexpr std::string_view kName = "HASHTABLE_FIND";
  static constexpr OpTraits kTraits = {.stateful = true, .typed_input = 1};

  Shapes Infer(const BoundNode& node) const;
};

// The number of keys, as int64 [1].
struct HashtableSize {
  static constexpr std::string_view kName = "HASHTABLE_SIZE";
  static constexpr OpTraits kTraits = {.stateful = true, .typed_input = -1};

  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
