#pragma once

#include <stdexcept>
#include <string>

#include "base/error.h"
#include "nnfw/nnfw.h"

namespace circlet::nnfw {

// A failure with a status of its own. Any other exception becomes NNFW_STATUS_ERROR.
struct Refusal : std::runtime_error {
  Refusal(NNFW_STATUS code, const std::string& message) : runtime_error(message), status(code) {}
  NNFW_STATUS status;
};

template <typename T>
T* NotNull(T* pointer, const char* name) {
  if (pointer == nullptr) throw Refusal(NNFW_STATUS_UNEXPECTED_NULL, Format("{} is null", name));
  return pointer;
}

}  // namespace circlet::nnfw
