#pragma once

#include <cstdarg>

#include "base/function.h"
#include "tensorflow/lite/c/c_api_types.h"

namespace circlet::tflite_c {

// Where the causes of failures go: the caller's function, or stderr.
struct Reporter {
  using Callback = void (*)(void* user_data, const char* format, va_list args);

  Callback callback = nullptr;
  void* user_data = nullptr;

  void Report(const char* format, va_list arguments) const;
  // The C boundary: an exception is reported, and becomes a status.
  TfLiteStatus Try(FunctionRef<void()> body) const noexcept;
};

}  // namespace circlet::tflite_c
