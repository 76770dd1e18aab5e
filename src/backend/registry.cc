#include "backend/registry.h"

namespace circlet {

void BackendRegistry::AddBuiltIn(const std::string& id, std::unique_ptr<Backend> backend) {
  const std::lock_guard lock(mutex_);
  entries_[id].backend = std::move(backend);
  built_in_.push_back(id);
}

BackendStatus BackendRegistry::Open(const std::string& id) {
  std::unique_lock lock(mutex_);
  Entry& entry = entries_[id];
  lock.unlock();  // One slow initializer must not hold up the others.
  const std::lock_guard opening(entry.opening);
  if (entry.opened) return entry.status;
  BackendStatus& status = entry.status;
  status.id = id;
  if (!entry.backend) {
    status.reason = Format("there is no such back end; there are: {}", Join(Ids()));
    return status;
  }
  status.backend = entry.backend.get();
  try {
    status.device = entry.backend->Initialize();
    status.state = BackendStatus::State::kReady;
  } catch (const Error& error) {
    status.reason = error.what();
    status.state = BackendStatus::State::kUnavailable;
  }
  entry.opened = true;
  return status;
}

std::vector<std::string> BackendRegistry::Ids() const {
  const std::lock_guard lock(mutex_);
  return built_in_;
}

}  // namespace circlet
