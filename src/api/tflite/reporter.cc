#include "reporter.h"

#include <cstdio>

#include "circlet/error.h"

namespace circlet::tflite_c {
namespace {

[[gnu::format(printf, 2, 3)]] void Print(const Reporter& reporter, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  reporter.Report(format, arguments);
  va_end(arguments);
}

}  // namespace

void Reporter::Report(const char* format, va_list arguments) const {
  if (callback != nullptr) return callback(user_data, format, arguments);
  std::fputs("ERROR: ", stderr);
  std::vfprintf(stderr, format, arguments);
  std::fputc('\n', stderr);
}

TfLiteStatus Reporter::Try(FunctionRef<void()> body) const noexcept {
  try {
    body();
    return kTfLiteOk;
  } catch (const std::exception& failure) {
    Print(*this, "%s", failure.what());
    const auto* error = dynamic_cast<const Error*>(&failure);
    if (error == nullptr) return kTfLiteError;
    if (error->code() == ErrorCode::kCancelled) return kTfLiteCancelled;
    return error->code() == ErrorCode::kUnsupported ? kTfLiteUnresolvedOps : kTfLiteError;
  }
}

}  // namespace circlet::tflite_c
