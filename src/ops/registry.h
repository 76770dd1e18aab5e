#pragma once

#include <string_view>
#include <vector>

#include "graph/op.h"
#include "kernel_list.h"

namespace circlet {

class OpRegistry {
 public:
  // The operators of this build.
  static const OpRegistry& Get();

  const OpDefinition* Find(std::string_view name) const;  // Null if there is none.
  const std::vector<const OpDefinition*>& definitions() const { return definitions_; }

  template <typename T>
  void Add() {
    if constexpr (IsBuilt(T::kName)) Insert(kDefinitionOf<T>);
  }

 private:
  void Insert(const OpDefinition& definition);

  std::vector<const OpDefinition*> definitions_;  // By name.
};

// Adds every operator of the folders here. cmake/ListOperators.cmake writes it.
void AddOperators(OpRegistry& registry);

}  // namespace circlet
