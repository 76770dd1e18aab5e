#include "runtime/engine.h"

namespace circlet {
namespace {

int SubgraphOf(const Graph& graph, std::string_view key) {
  for (const SignatureDef& signature : graph.signatures) {
    if (signature.key == key && !key.empty()) return signature.subgraph;
  }
  if (key.empty()) return 0;
  std::vector<std::string_view> keys;
  keys.reserve(graph.signatures.size());
  for (const SignatureDef& signature : graph.signatures) keys.push_back(signature.key);
  Fail(ErrorCode::kInvalidArgument, "there is no signature '{}': the model has {}", key,
       keys.empty() ? "none" : Join(keys));
}

}  // namespace

Engine::Engine(std::shared_ptr<Compilation> compilation)
    : compilation_(std::move(compilation)),
      budget_(
          std::make_shared<MemoryBudget>(compilation_->budget()->limit(), compilation_->budget())),
      interpreter_(*compilation_) {
  Select("");
}

void Engine::Select(std::string_view signature_key) {
  const BudgetScope scope(budget_);
  const int subgraph = SubgraphOf(compilation_->graph(), signature_key);
  selected_ = &entries_.try_emplace(subgraph, interpreter_, *compilation_, subgraph).first->second;
  compilation_->SaveWeights();
}

void Engine::ResetState() {
  interpreter_.ResetState();
  for (auto& [subgraph, entry] : entries_) entry.ResetState();
}

}  // namespace circlet
