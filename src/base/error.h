#pragma once

// Code that finds a fault states the cause, with the values that it saw. Callers add the place.

#include <string_view>

#include "base/format.h"
#include "circlet/error.h"

namespace circlet {

[[noreturn]] void Throw(ErrorCode code, std::string_view message);

template <typename... Args>
[[noreturn, gnu::cold, gnu::noinline]] void Fail(ErrorCode code, FormatString<Args...> format,
                                                 const Args&... arguments) {
  Throw(code, Format<Args...>(format, arguments...));
}

// A rule that every valid model keeps.
template <typename... Args>
void Require(bool holds, FormatString<Args...> format, const Args&... arguments) {
  if (!holds) Fail<Args...>(ErrorCode::kInvalidModel, format, arguments...);
}

// A limit of this implementation.
template <typename... Args>
void RequireSupported(bool holds, FormatString<Args...> format, const Args&... arguments) {
  if (!holds) Fail<Args...>(ErrorCode::kUnsupported, format, arguments...);
}

// A rule for the caller of an API.
template <typename... Args>
void RequireArgument(bool holds, FormatString<Args...> format, const Args&... arguments) {
  if (!holds) Fail<Args...>(ErrorCode::kInvalidArgument, format, arguments...);
}

// A rule for values that only a running kernel sees.
template <typename... Args>
void RequireValue(bool holds, FormatString<Args...> format, const Args&... arguments) {
  if (!holds) Fail<Args...>(ErrorCode::kRunFailed, format, arguments...);
}

// For `catch (...)`: throws what was caught as an Error that reads "<place>: <cause>".
// std::bad_alloc becomes kOutOfMemory, and any other foreign exception kRunFailed.
[[noreturn]] void RethrowAt(std::string_view place);

}  // namespace circlet
