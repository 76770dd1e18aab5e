#pragma once

#include "backend/registry.h"

namespace circlet {

// The process's one registry, with the built-in back ends added.
BackendRegistry& Backends();

}  // namespace circlet
