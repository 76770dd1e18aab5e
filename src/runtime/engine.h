#pragma once

#include <map>
#include <memory>

#include "runtime/entry_point.h"

namespace circlet {

// All that one session owns.
class Engine {
 public:
  // Prepares the main subgraph.
  explicit Engine(std::shared_ptr<Compilation> compilation);

  void Select(std::string_view signature_key);
  void ResetState();

  const Compilation& compilation() const { return *compilation_; }
  EntryPoint& entry() { return *selected_; }
  Interpreter& interpreter() { return interpreter_; }
  // Callers open a BudgetScope on it around anything that may allocate.
  const std::shared_ptr<MemoryBudget>& budget() const { return budget_; }

 private:
  std::shared_ptr<Compilation> compilation_;
  std::shared_ptr<MemoryBudget> budget_;
  Interpreter interpreter_;
  std::map<int, EntryPoint> entries_;  // By subgraph.
  EntryPoint* selected_ = nullptr;
};

}  // namespace circlet
