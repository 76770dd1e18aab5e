#pragma once

#include "backend_api/registry.h"

namespace circlet {

// The process's one registry, with the built-in back ends added.
BackendRegistry& Backends();

}  // namespace circlet
