#pragma once

#include <string>
#include <string_view>

#include "compiler/compilation.h"

namespace circlet {

// What planning asks of the session that it plans for. All of it outlives the plans.
class PlanContext {
 public:
  virtual Compilation& compilation() const = 0;
  virtual BackendInstance& Instance(int backend) = 0;
  // Empty, unless the back end's device has failed the session and new plans must pass over it.
  virtual const std::string& WhyDisabled(int backend) const = 0;
  // See PlanBuilder::State.
  virtual SessionState& State(const Node* node, std::string_view name, SessionState* (*make)()) = 0;

 protected:
  ~PlanContext() = default;
};

}  // namespace circlet
