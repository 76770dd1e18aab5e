#pragma once

/* Where a buffer lies. circlet's are all in host memory, and it refuses the other kinds. */

#include "litert_common.h"

#ifdef __cplusplus
extern "C" {
#endif

#define LITERT_HOST_MEMORY_BUFFER_ALIGNMENT 64

typedef enum {
  kLiteRtTensorBufferTypeUnknown = 0,
  kLiteRtTensorBufferTypeHostMemory = 1,
  kLiteRtTensorBufferTypeAhwb = 2,
  kLiteRtTensorBufferTypeIon = 3,
  kLiteRtTensorBufferTypeDmaBuf = 4,
  kLiteRtTensorBufferTypeFastRpc = 5,
  kLiteRtTensorBufferTypeGlBuffer = 6,
  kLiteRtTensorBufferTypeGlTexture = 7,
  kLiteRtTensorBufferTypeOpenClBuffer = 10
} LiteRtTensorBufferType;

typedef void (*LiteRtHostMemoryDeallocator)(void* memory);

#ifdef __cplusplus
}
#endif
