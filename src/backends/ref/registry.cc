#include "backends/ref/registry.h"

#include <algorithm>

namespace circlet::ref {
namespace {

size_t PositionFor(const std::vector<OperatorTypes>& table, std::string_view op) {
  const auto before = [](const OperatorTypes& row, std::string_view name) { return row.op < name; };
  return std::lower_bound(table.begin(), table.end(), op, before) - table.begin();
}

}  // namespace

void KernelRegistry::Insert(OperatorTypes row, KernelBuilder build) {
  const auto position = static_cast<ptrdiff_t>(PositionFor(table_, row.op));
  table_.insert(table_.begin() + position, row);
  builders_.insert(builders_.begin() + position, build);
}

KernelBuilder KernelRegistry::Find(std::string_view op) const {
  const size_t position = PositionFor(table_, op);
  return position < table_.size() && table_[position].op == op ? builders_[position] : nullptr;
}

}  // namespace circlet::ref
