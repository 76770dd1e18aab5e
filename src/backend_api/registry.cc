#include "backend_api/registry.h"

#include <algorithm>
#include <mutex>

#include "backend_api/plugin_backend.h"
#include "backend_api/plugin_search.h"

namespace circlet {
namespace {

#ifdef CIRCLET_NO_PLUGINS
constexpr bool kLoadsPlugins = false;
#else
constexpr bool kLoadsPlugins = true;
#endif

// Why `action` failed, or empty. A vendor's code may throw anything.
std::string FailureOf(FunctionRef<void()> action) {
  try {
    action();
    return {};
  } catch (const std::exception& error) {
    return *error.what() ? Printable(error.what()) : "it gave no reason";
  } catch (...) {
    return "it threw an exception of unknown type";
  }
}

}  // namespace

void BackendRegistry::AddBuiltIn(const std::string& id, std::unique_ptr<Backend> backend) {
  const ForkBarrier alone;
  entries_[id].backend = std::move(backend);
  built_in_.push_back(id);
}

BackendStatus BackendRegistry::Open(const std::string& id) {
  // Each has its own lock, so that one slow initializer does not hold up the others.
  Entry& entry = [&]() -> Entry& {
    const ForkBarrier alone;
    return entries_[id];
  }();
  const std::lock_guard opening(entry.opening);
  BackendStatus& status = entry.status;
  if (entry.opened) return status;
  status.id = id;
  if (!kLoadsPlugins) {
    if (!entry.backend) status.reason = "this build loads no plug-ins";
  } else if (!entry.backend) {
    // A missing plug-in is looked for again next time: it may have been installed since.
    const std::string missing = FailureOf([&] { status.path = FindPlugin(id); });
    if (!missing.empty()) {
      status.reason = Format("there is no such back end ({}); there are: {}", missing, Join(Ids()));
      return status;
    }
    status.reason = FailureOf([&] { entry.backend = LoadPlugin(id, status.path); });
  }
  if (entry.backend) {
    status.backend = entry.backend.get();
    status.reason = FailureOf([&] { status.device = entry.backend->Initialize(); });
    status.state =
        status.reason.empty() ? BackendStatus::State::kReady : BackendStatus::State::kUnavailable;
  }
  entry.opened = true;  // Last, so that the child of a fork finishes what was cut off.
  return status;
}

std::vector<std::string> BackendRegistry::Ids() const {
  std::vector<std::string> ids = [&] {
    const ForkBarrier alone;
    return built_in_;
  }();
  if (!kLoadsPlugins) return ids;
  for (const std::string& id : FindPluginIds()) {
    if (std::find(ids.begin(), ids.end(), id) == ids.end()) ids.push_back(id);
  }
  return ids;
}

bool BackendRegistry::IsBuiltIn(const std::string& id) const {
  const ForkBarrier alone;
  return std::find(built_in_.begin(), built_in_.end(), id) != built_in_.end();
}

}  // namespace circlet
