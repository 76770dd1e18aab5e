#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "compiler/plan_context.h"

namespace circlet {

// What all the plans of one session share, and what must outlive them.
class Workspace final : public PlanContext {
 public:
  explicit Workspace(Compilation& compilation)
      : compilation_(compilation), backends_(compilation.backends().size()) {}

  Compilation& compilation() const override { return compilation_; }

  BackendInstance& Instance(int backend) override;
  // Lets devices finish what they were given. Their errors no longer matter.
  void Drain() noexcept;

  // New plans pass over a back end whose device has failed this session.
  void Disable(int backend, std::string reason) { backends_[backend].disabled = std::move(reason); }
  const std::string& WhyDisabled(int backend) const override { return backends_[backend].disabled; }

  SessionState& State(const Node* node, std::string_view name, SessionState* (*make)()) override;
  void ResetState();

 private:
  struct BackendState {
    std::unique_ptr<BackendInstance> instance;
    std::string disabled;
  };

  Compilation& compilation_;
  std::vector<BackendState> backends_;
  std::map<std::pair<const Node*, std::string_view>, std::unique_ptr<SessionState>> states_;
};

}  // namespace circlet
