#pragma once

// How exceptions become result codes. A circlet::Error is BAD_DATA; any other code is a Refusal.

#include <android/NeuralNetworks.h>

#include <stdexcept>
#include <string>

#include "base/error.h"
#include "base/function.h"

namespace circlet::nnapi {

struct Refusal : std::runtime_error {
  Refusal(int result, const std::string& cause) : std::runtime_error(cause), code(result) {}
  int code;
};

// Runs the body of the C function `name`. Returns its result code, and reports any cause on stderr.
int Guard(const char* name, FunctionRef<void()> body) noexcept;

void RequireState(bool holds, const char* cause);

template <typename... Pointers>
void RequirePointers(Pointers... pointers) {
  if ((!pointers || ...)) {
    throw Refusal(ANEURALNETWORKS_UNEXPECTED_NULL, "an argument is null");
  }
}

// For an array, which may be null if it is empty.
inline void RequireArray(const void* array, size_t length) {
  if (length != 0) RequirePointers(array);
}

// For a function that makes an object: if it fails, the caller finds null.
template <typename T>
void ClearResult(T** result) {
  RequirePointers(result);
  *result = nullptr;
}

// The refusal for a compilation or a run that failed.
Refusal FailureOf(const Error& error);

}  // namespace circlet::nnapi
