#pragma once

#include <stdexcept>
#include <string>

namespace circlet {

enum class ErrorCode {
  kInvalidArgument,     // The caller's mistake: a wrong index, size, shape or option.
  kInvalidModel,        // A damaged model, or operands that do not fit their operator.
  kUnsupported,         // Valid, but not implemented.
  kIo,                  // A file could not be read or written.
  kOutOfMemory,         // Over the memory limit, or the system refused.
  kBackendUnavailable,  // A back end is missing, or its device failed.
  kRunFailed,           // A kernel met a value that it cannot use, such as an index out of range.
  kCancelled,
  kTimedOut,
};

// The one exception type that circlet throws. `what()` is one line: the place, then the cause.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace circlet
