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

  template <typename... Ops>
  void Add() {
    (AddOne<Ops>(), ...);
  }

 private:
  template <typename T>
  void AddOne() {
    if constexpr (IsBuilt(T::kName)) Insert(kDefinitionOf<T>);
  }
  void Insert(const OpDefinition& definition);

  std::vector<const OpDefinition*> definitions_;  // By name.
};

// One for each folder, in its register.cc.
void RegisterAudioOps(OpRegistry& registry);
void RegisterControlOps(OpRegistry& registry);
void RegisterDetectionOps(OpRegistry& registry);
void RegisterMathOps(OpRegistry& registry);
void RegisterNnOps(OpRegistry& registry);
void RegisterNnapiOps(OpRegistry& registry);
void RegisterResourceOps(OpRegistry& registry);
void RegisterSequenceOps(OpRegistry& registry);
void RegisterStablehloOps(OpRegistry& registry);
void RegisterTensorOps(OpRegistry& registry);
void RegisterTextOps(OpRegistry& registry);
void RegisterTransformerOps(OpRegistry& registry);

}  // namespace circlet
