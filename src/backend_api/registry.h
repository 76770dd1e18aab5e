#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "backend_api/backend.h"
#include "base/fork.h"

namespace circlet {

struct BackendStatus {
  enum class State {
    kReady,
    kUnavailable,  // It loaded, but its initializer failed: no driver or no device.
    kBroken,       // There is no such back end, or its library cannot be used.
  };
  std::string id;
  State state = State::kBroken;
  Backend* backend = nullptr;  // Null when broken. Never destroyed.
  std::string device;
  std::string reason;  // Why it is not ready.
  std::string path;    // Of a plug-in; empty if built in.
};

// Finds back ends by id. Safe across threads.
class BackendRegistry {
 public:
  void AddBuiltIn(const std::string& id, std::unique_ptr<Backend> backend);

  // Loads and initializes this back end alone, if that has not been tried yet.
  BackendStatus Open(const std::string& id);
  // The built-in back ends, then the plug-ins that can be found. Loads nothing.
  std::vector<std::string> Ids() const;
  bool IsBuiltIn(const std::string& id) const;

 private:
  struct Entry {
    ForkSafeMutex opening;
    bool opened = false;
    std::unique_ptr<Backend> backend;
    BackendStatus status;
  };

  // Under a ForkBarrier.
  std::map<std::string, Entry> entries_;
  std::vector<std::string> built_in_;
};

}  // namespace circlet
