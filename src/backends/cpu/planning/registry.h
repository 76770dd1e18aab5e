#pragma once

#include <optional>
#include <vector>

#include "backends/cpu/planning/planner.h"
#include "kernel_list.h"

namespace circlet::cpu {

// Adds the steps for one checked node.
using KernelBuilder = void (*)(const BoundNode& node, Planner& planner);
// Whether a kernel takes a node of its operator and types.
using KernelCondition = Support (*)(const BoundNode& node, Isa isa);
// Looks for a group around an unclaimed node, which may be of any operator and type.
using Matcher = std::optional<Group> (*)(const BoundNode& node, const Planner& planner);

class KernelRegistry {
 public:
  struct Kernel {
    std::string_view op;
    TypeSet types;
    KernelCondition condition;
    KernelBuilder build;
  };

  // kBuild is `void(const T& op, const BoundNode& node, Planner& planner)`, or a KernelBuilder.
  // An operator may have several kernels: the first that takes a node gets it. One that the
  // build's kernel list leaves out costs no code.
  template <typename T, auto kBuild>
  void Add(TypeSet types, KernelCondition condition = nullptr) {
    if constexpr (!IsBuilt(T::kName)) {
      return;
    } else if constexpr (std::is_convertible_v<decltype(kBuild), KernelBuilder>) {
      Insert({T::kName, types, condition, kBuild});
    } else {
      Insert({T::kName, types, condition, [](const BoundNode& node, Planner& planner) {
                kBuild(*node.As<T>(), node, planner);
              }});
    }
  }

  // Each matcher sees the whole sequence before the next does. It is left out of a build that has
  // none of `Ops`.
  template <Matcher kMatch, typename... Ops>
  void AddMatcher() {
    if constexpr ((IsBuilt(Ops::kName) || ...)) matchers_.push_back(kMatch);
  }

  void Insert(const Kernel& kernel);

  Support Supports(const BoundNode& node, Isa isa) const;
  KernelBuilder Find(const BoundNode& node, Isa isa) const;  // For a supported node.
  std::span<const OperatorTypes> table() const { return table_; }
  std::span<const Matcher> matchers() const { return matchers_; }

 private:
  // The first that takes the node, or null and the reason in `support`.
  const Kernel* Choose(const BoundNode& node, Isa isa, Support& support) const;

  std::vector<Kernel> kernels_;       // By name, and then in the order they were added.
  std::vector<OperatorTypes> table_;  // By name.
  std::vector<Matcher> matchers_;
};

// One for each folder, in its register.cc.
void RegisterFloatKernels(KernelRegistry& registry);
void RegisterQuantizedKernels(KernelRegistry& registry);
void RegisterGeneralKernels(KernelRegistry& registry);
// Patterns such as attention, which must be found before other matchers claim their parts.
void RegisterGeneralPatterns(KernelRegistry& registry);

}  // namespace circlet::cpu
