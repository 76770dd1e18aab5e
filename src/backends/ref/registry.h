#pragma once

#include <vector>

#include "backend_api/backend.h"
#include "kernel_list.h"

namespace circlet::ref {

// Adds the step for one checked node.
using KernelBuilder = void (*)(const BoundNode& node, PlanBuilder& builder);

class KernelRegistry {
 public:
  // kBuild is `void(const T& op, const BoundNode& node, PlanBuilder& builder)`, or a KernelBuilder.
  // An operator that the build's kernel list leaves out costs no code.
  template <typename T, auto kBuild>
  void Add(TypeSet types) {
    if constexpr (!IsBuilt(T::kName)) {
      return;
    } else if constexpr (std::is_convertible_v<decltype(kBuild), KernelBuilder>) {
      Insert({T::kName, types}, kBuild);
    } else {
      Insert({T::kName, types}, [](const BoundNode& node, PlanBuilder& builder) {
        kBuild(*node.As<T>(), node, builder);
      });
    }
  }

  void Insert(OperatorTypes row, KernelBuilder build);
  KernelBuilder Find(std::string_view op) const;  // Null if there is none.
  std::span<const OperatorTypes> table() const { return table_; }

 private:
  std::vector<OperatorTypes> table_;  // By name.
  std::vector<KernelBuilder> builders_;
};

// Calls each file's `Register...(KernelRegistry&)`. cmake/ListOperators.cmake writes it.
void AddKernels(KernelRegistry& registry);

}  // namespace circlet::ref
