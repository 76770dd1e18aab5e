#include "runtime/workspace.h"

namespace circlet {

BackendInstance& Workspace::Instance(int backend) {
  std::unique_ptr<BackendInstance>& instance = backends_[backend].instance;
  if (!instance) instance = compilation_.backends()[backend].context->CreateInstance();
  return *instance;
}

void Workspace::Drain() noexcept {
  for (const BackendState& backend : backends_) {
    try {
      if (backend.instance) backend.instance->Wait();
    } catch (const std::exception&) {
      continue;
    }
  }
}

SessionState& Workspace::State(const Node* node, std::string_view name, SessionState* (*make)()) {
  std::unique_ptr<SessionState>& state = states_[{node, name}];
  if (!state) state.reset(make());
  return *state;
}

void Workspace::ResetState() {
  for (const auto& [key, state] : states_) {
    if (state) state->Reset();
  }
}

}  // namespace circlet
