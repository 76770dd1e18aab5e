#pragma once

#include <memory>

#include "backend_api/backend.h"

namespace circlet::cpu {

// SIMD kernels for the host's processor, on the session's threads.
std::unique_ptr<Backend> MakeBackend();

}  // namespace circlet::cpu
