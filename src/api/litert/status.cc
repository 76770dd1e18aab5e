#include "status.h"

#include <cstdio>
#include <new>

#include "circlet/error.h"

namespace circlet::litert_c {
namespace {

LiteRtStatus StatusOf(const std::exception& failure) {
  if (dynamic_cast<const std::bad_alloc*>(&failure))
    return kLiteRtStatusErrorMemoryAllocationFailure;
  const auto* error = dynamic_cast<const Error*>(&failure);
  switch (error ? error->code() : ErrorCode::kRunFailed) {
    case ErrorCode::kInvalidArgument:
      return kLiteRtStatusErrorInvalidArgument;
    case ErrorCode::kInvalidModel:
      return kLiteRtStatusErrorInvalidFlatbuffer;
    case ErrorCode::kUnsupported:
      return kLiteRtStatusErrorUnsupported;
    case ErrorCode::kIo:
      return kLiteRtStatusErrorFileIO;
    case ErrorCode::kOutOfMemory:
      return kLiteRtStatusErrorMemoryAllocationFailure;
    case ErrorCode::kBackendUnavailable:
      return kLiteRtStatusErrorCompilation;
    case ErrorCode::kCancelled:
      return kLiteRtStatusCancelled;
    default:
      return kLiteRtStatusErrorRuntimeFailure;
  }
}

}  // namespace

LiteRtStatus Try(FunctionRef<void()> body) noexcept {
  try {
    body();
    return kLiteRtStatusOk;
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "ERROR: %s\n", failure.what());
    return StatusOf(failure);
  }
}

}  // namespace circlet::litert_c

const char* LiteRtGetStatusString(LiteRtStatus status) {
#define CIRCLET_NAME(name) \
  case name:               \
    return #name
  switch (status) {
    CIRCLET_NAME(kLiteRtStatusOk);
    CIRCLET_NAME(kLiteRtStatusErrorInvalidArgument);
    CIRCLET_NAME(kLiteRtStatusErrorMemoryAllocationFailure);
    CIRCLET_NAME(kLiteRtStatusErrorRuntimeFailure);
    CIRCLET_NAME(kLiteRtStatusErrorMissingInputTensor);
    CIRCLET_NAME(kLiteRtStatusErrorUnsupported);
    CIRCLET_NAME(kLiteRtStatusErrorNotFound);
    CIRCLET_NAME(kLiteRtStatusErrorTimeoutExpired);
    CIRCLET_NAME(kLiteRtStatusErrorWrongVersion);
    CIRCLET_NAME(kLiteRtStatusErrorUnknown);
    CIRCLET_NAME(kLiteRtStatusErrorAlreadyExists);
    CIRCLET_NAME(kLiteRtStatusCancelled);
    CIRCLET_NAME(kLiteRtStatusErrorFileIO);
    CIRCLET_NAME(kLiteRtStatusErrorInvalidFlatbuffer);
    CIRCLET_NAME(kLiteRtStatusErrorDynamicLoading);
    CIRCLET_NAME(kLiteRtStatusErrorSerialization);
    CIRCLET_NAME(kLiteRtStatusErrorCompilation);
    CIRCLET_NAME(kLiteRtStatusErrorIndexOOB);
    CIRCLET_NAME(kLiteRtStatusErrorInvalidIrType);
  }
#undef CIRCLET_NAME
  return "an unknown status";
}
