// operator_table BACKEND...                 prints docs/operators.md, a column for each back end
// operator_table --check PAGE BACKEND...    fails unless PAGE's first columns are those

#include <algorithm>
#include <fstream>
#include <iostream>

#include "ops/registry.h"
#include "runtime/backends.h"

namespace circlet {
namespace {

using Lines = std::vector<std::string>;

const Lines kIntroduction = {
    "# Operators",
    "",
    "The types that each back end has a kernel for. A type is that of the node's main operand,",
    "usually its first input. `any` stands for all float, complex and bool types, and integers of "
    "8",
    "to 64 bits. Back ends other than `ref` may decline some options or shapes, and the node then",
    "goes to the next one. `circlet inspect MODEL` names whatever a model needs that is missing.",
    "",
    "This page is generated from the kernel registries by `tools/operator_table.cc`; see",
    "[Adding an operator](adding-an-operator.md).",
};

std::string Describe(TypeSet types) {
  std::vector<DataType> all(kDataTypeCount);
  for (int i = 0; i < kDataTypeCount; ++i) all[i] = static_cast<DataType>(i);
  const bool any = std::all_of(all.begin(), all.end(), [&](DataType type) {
    return types.Contains(type) || !kPlainTypes.Contains(type);
  });
  std::vector<std::string_view> names;
  if (any) names.emplace_back("any");
  for (const DataType type : all) {
    if (types.Contains(type) && !(any && kPlainTypes.Contains(type)))
      names.push_back(ToString(type));
  }
  return Join(names);
}

TypeSet TypesOf(const std::string& backend, std::string_view op) {
  const BackendStatus status = Backends().Open(backend);
  RequireArgument(status.backend != nullptr, "back end {}: {}", backend, status.reason);
  TypeSet types;
  for (const OperatorTypes& row : status.backend->Operators()) {
    if (row.op == op) types = {types, row.types};
  }
  return types;
}

void AddTable(std::string_view title, bool custom, const Lines& backends, Lines& page) {
  page.insert(page.end(),
              {"", Format("## {}", title), "", Format("| Operator | {} |", Join(backends, " | ")),
               Format("|---|{}", Join(Lines(backends.size(), "---|"), ""))});
  for (const OpDefinition* op : OpRegistry::Get().definitions()) {
    if (op->traits.control_flow || op->traits.custom != custom) continue;
    std::string& row = page.emplace_back(Format("| {} |", op->name));
    for (const std::string& backend : backends)
      row += Format(" {} |", Describe(TypesOf(backend, op->name)));
  }
}

Lines Page(const Lines& backends) {
  Lines page = kIntroduction;
  AddTable("Built-in operators", false, backends, page);
  AddTable("Custom operators", true, backends, page);
  std::vector<std::string_view> control;
  for (const OpDefinition* op : OpRegistry::Get().definitions()) {
    if (op->traits.control_flow) control.push_back(op->name);
  }
  page.insert(page.end(), {"", "## Control flow", "",
                           "The runtime runs these itself, on any type and with any back ends:",
                           Join(control) + "."});
  return page;
}

void Check(const std::string& path, const Lines& page) {
  std::ifstream file(path);
  RequireArgument(file.is_open(), "cannot read {}", path);
  std::string line;
  for (const std::string& expected : page) {
    const bool matches =
        std::getline(file, line) &&
        (expected.starts_with('|') ? line.starts_with(expected) : line == expected);
    RequireArgument(matches, "{} is out of date: it has '{}' for '{}'", path, line, expected);
  }
  RequireArgument(!std::getline(file, line), "{} is out of date: it goes on with '{}'", path, line);
}

}  // namespace
}  // namespace circlet

int main(int argc, char** argv) try {
  const circlet::Lines arguments(argv + 1, argv + argc);
  if (arguments.size() > 2 && arguments[0] == "--check") {
    circlet::Check(arguments[1], circlet::Page({arguments.begin() + 2, arguments.end()}));
    return 0;
  }
  circlet::RequireArgument(!arguments.empty(), "usage: operator_table [--check PAGE] BACKEND...");
  std::cout << circlet::Join(circlet::Page(arguments), "\n") << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
