#include "backends/cpu/planning/registry.h"

#include <algorithm>

namespace circlet::cpu {
namespace {

constexpr auto kRowBefore = [](const auto& row, std::string_view op) { return row.op < op; };
constexpr auto kRowAfter = [](std::string_view op, const auto& row) { return op < row.op; };

}  // namespace

void KernelRegistry::Insert(const Kernel& kernel) {
  kernels_.insert(std::upper_bound(kernels_.begin(), kernels_.end(), kernel.op, kRowAfter), kernel);
  const auto row = std::lower_bound(table_.begin(), table_.end(), kernel.op, kRowBefore);
  if (row != table_.end() && row->op == kernel.op) {
    row->types = {row->types, kernel.types};
  } else {
    table_.insert(row, {kernel.op, kernel.types});
  }
}

const KernelRegistry::Kernel* KernelRegistry::Choose(const BoundNode& node, Isa isa,
                                                     Support& support) const {
  const std::string_view op = node.op().name();
  const DataType type = MainType(node.graph().subgraphs[node.subgraph()], node.node());
  for (auto kernel = std::lower_bound(kernels_.begin(), kernels_.end(), op, kRowBefore);
       kernel != kernels_.end() && kernel->op == op; ++kernel) {
    if (!kernel->types.Contains(type)) continue;
    support = kernel->condition ? kernel->condition(node, isa) : Support::Yes();
    if (support) return &*kernel;
  }
  if (support) support = Support::No("it has no kernel for this type");
  return nullptr;
}

Support KernelRegistry::Supports(const BoundNode& node, Isa isa) const {
  Support support;
  Choose(node, isa, support);
  return support;
}

KernelBuilder KernelRegistry::Find(const BoundNode& node, Isa isa) const {
  Support support;
  const Kernel* kernel = Choose(node, isa, support);
  RequireSupported(kernel != nullptr, "{}", support.refusal);
  return kernel->build;
}

}  // namespace circlet::cpu
