#pragma once

#include <memory>
#include <string>

#include "backend_api/backend.h"

namespace circlet {

// Loads the library at `path`, for good, and adapts its function table. Throws if it is not a
// plug-in, or of a version that we cannot use.
std::unique_ptr<Backend> LoadPlugin(const std::string& id, const std::string& path);

}  // namespace circlet
