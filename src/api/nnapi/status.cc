#include "status.h"

#include <cstdio>
#include <new>

namespace circlet::nnapi {

int Guard(const char* name, FunctionRef<void()> body) noexcept {
  const auto report = [&](int code, const char* cause) {
    // That one is how a program asks for the outputs' sizes.
    if (code != ANEURALNETWORKS_OUTPUT_INSUFFICIENT_SIZE) {
      std::fprintf(stderr, "%s: %s\n", name, cause);
    }
    return code;
  };
  try {
    body();
    return ANEURALNETWORKS_NO_ERROR;
  } catch (const Refusal& refusal) {
    return report(refusal.code, refusal.what());
  } catch (const Error& error) {
    const bool exhausted = error.code() == ErrorCode::kOutOfMemory;
    return report(exhausted ? ANEURALNETWORKS_OUT_OF_MEMORY : ANEURALNETWORKS_BAD_DATA,
                  error.what());
  } catch (const std::bad_alloc&) {
    return report(ANEURALNETWORKS_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& exception) {
    return report(ANEURALNETWORKS_OP_FAILED, exception.what());
  }
}

void RequireState(bool holds, const char* cause) {
  if (!holds) throw Refusal(ANEURALNETWORKS_BAD_STATE, cause);
}

Refusal FailureOf(const Error& error) {
  switch (error.code()) {
    case ErrorCode::kOutOfMemory:
      return {ANEURALNETWORKS_OUT_OF_MEMORY, error.what()};
    case ErrorCode::kTimedOut:
      return {ANEURALNETWORKS_MISSED_DEADLINE_TRANSIENT, error.what()};
    case ErrorCode::kBackendUnavailable:
      return {ANEURALNETWORKS_UNAVAILABLE_DEVICE, error.what()};
    default:
      return {ANEURALNETWORKS_BAD_STATE, error.what()};
  }
}

}  // namespace circlet::nnapi
