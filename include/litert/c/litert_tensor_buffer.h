#pragma once

/* Memory for an input or output, with its type and shape. */

#include "litert_model_types.h"
#include "litert_tensor_buffer_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A managed buffer starts as zeros. */
LiteRtStatus LiteRtCreateManagedTensorBuffer(LiteRtEnvironment environment,
                                             LiteRtTensorBufferType buffer_type,
                                             const LiteRtRankedTensorType* type, size_t size,
                                             LiteRtTensorBuffer* buffer);
LiteRtStatus LiteRtCreateManagedTensorBufferFromRequirements(
    LiteRtEnvironment environment, const LiteRtRankedTensorType* type,
    LiteRtTensorBufferRequirements requirements, LiteRtTensorBuffer* buffer);
/* With a null `deallocator`, the memory stays the caller's. */
LiteRtStatus LiteRtCreateTensorBufferFromHostMemory(const LiteRtRankedTensorType* type,
                                                    void* memory, size_t size,
                                                    LiteRtHostMemoryDeallocator deallocator,
                                                    LiteRtTensorBuffer* buffer);
/* Adds a reference, which needs a Destroy of its own. */
LiteRtStatus LiteRtDuplicateTensorBuffer(LiteRtTensorBuffer buffer);
void LiteRtDestroyTensorBuffer(LiteRtTensorBuffer buffer);

LiteRtStatus LiteRtLockTensorBuffer(LiteRtTensorBuffer buffer, void** memory,
                                    LiteRtTensorBufferLockMode mode);
LiteRtStatus LiteRtUnlockTensorBuffer(LiteRtTensorBuffer buffer);
LiteRtStatus LiteRtGetTensorBufferHostMemory(LiteRtTensorBuffer buffer, void** memory);
LiteRtStatus LiteRtClearTensorBuffer(LiteRtTensorBuffer buffer);

LiteRtStatus LiteRtGetTensorBufferType(LiteRtTensorBuffer buffer, LiteRtTensorBufferType* type);
LiteRtStatus LiteRtGetTensorBufferTensorType(LiteRtTensorBuffer buffer,
                                             LiteRtRankedTensorType* type);
/* Of the memory, and of the tensor at its start. */
LiteRtStatus LiteRtGetTensorBufferSize(LiteRtTensorBuffer buffer, size_t* size);
LiteRtStatus LiteRtGetTensorBufferPackedSize(LiteRtTensorBuffer buffer, size_t* size);
LiteRtStatus LiteRtGetTensorBufferOffset(LiteRtTensorBuffer buffer, size_t* offset);
/* Never: a run has ended when its call returns. */
LiteRtStatus LiteRtHasTensorBufferEvent(LiteRtTensorBuffer buffer, bool* has_event);

#ifdef __cplusplus
}
#endif
