#pragma once

#include <new>

#include "base/error.h"

namespace circlet {

// Runs a call of the public API, where running out of memory is an Error like any other.
template <typename Call>
decltype(auto) AtBoundary(const Call& call) {
  try {
    return call();
  } catch (const std::bad_alloc&) {
    Throw(ErrorCode::kOutOfMemory, "out of memory");
  }
}

}  // namespace circlet
