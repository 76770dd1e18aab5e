#include "ops/registry.h"

#include <algorithm>

namespace circlet {
namespace {

bool NameBefore(const OpDefinition* definition, std::string_view name) {
  return definition->name < name;
}

}  // namespace

const OpRegistry& OpRegistry::Get() {
  static const OpRegistry registry = [] {
    OpRegistry all;
    AddOperators(all);
    return all;
  }();
  return registry;
}

const OpDefinition* OpRegistry::Find(std::string_view name) const {
  const auto found = std::lower_bound(definitions_.begin(), definitions_.end(), name, NameBefore);
  return found != definitions_.end() && (*found)->name == name ? *found : nullptr;
}

void OpRegistry::Insert(const OpDefinition& definition) {
  definitions_.insert(
      std::lower_bound(definitions_.begin(), definitions_.end(), definition.name, NameBefore),
      &definition);
}

}  // namespace circlet
