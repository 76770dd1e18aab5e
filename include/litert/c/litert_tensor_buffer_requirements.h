#pragma once

/* What a compiled model needs of the buffer for an input or output. */

#include "litert_tensor_buffer_types.h"

#ifdef __cplusplus
extern "C" {
#endif

LiteRtStatus LiteRtGetTensorBufferRequirementsBufferSize(
    LiteRtTensorBufferRequirements requirements, size_t* size);
LiteRtStatus LiteRtGetTensorBufferRequirementsAlignment(LiteRtTensorBufferRequirements requirements,
                                                        size_t* alignment);
LiteRtStatus LiteRtGetTensorBufferRequirementsStrides(LiteRtTensorBufferRequirements requirements,
                                                      int* count, const uint32_t** strides);
LiteRtStatus LiteRtGetNumTensorBufferRequirementsSupportedBufferTypes(
    LiteRtTensorBufferRequirements requirements, int* count);
LiteRtStatus LiteRtGetTensorBufferRequirementsSupportedTensorBufferType(
    LiteRtTensorBufferRequirements requirements, int index, LiteRtTensorBufferType* type);

#ifdef __cplusplus
}
#endif
