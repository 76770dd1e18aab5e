#pragma once

#include <memory>

#include "backend_api/backend.h"

namespace circlet::ref {

// Plain loops for every operator and type: the specification that other back ends are tested by.
std::unique_ptr<Backend> MakeBackend();

}  // namespace circlet::ref
