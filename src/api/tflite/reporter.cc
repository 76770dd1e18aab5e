#include "reporter.h"

#include <cstdio>

#include "circlet/error.h"

namespace circlet::tflite_c {
namespace {

[[gnu::format(printf, 2, 3)]] void Report(const Reporter& reporter, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  reporter.callback(reporter.user_data, format, arguments);
  va_end(arguments);
}

}  // namespace

TfLiteStatus Reporter::Try(FunctionRef<void()> body) const noexcept {
  try {
    body();
    return kTfLiteOk;
  } catch (const std::exception& failure) {
    if (callback == nullptr) {
      std::fprintf(stderr, "ERROR: %s\n", failure.what());
    } else {
      Report(*this, "%s", failure.what());
    }
    const auto* error = dynamic_cast<const Error*>(&failure);
    if (error == nullptr) return kTfLiteError;
    if (error->code() == ErrorCode::kCancelled) return kTfLiteCancelled;
    return error->code() == ErrorCode::kUnsupported ? kTfLiteUnresolvedOps : kTfLiteError;
  }
}

}  // namespace circlet::tflite_c
