#pragma once

/* Lists of settings for accelerators. circlet reads two, whose payloads are lines of `key = value`:
 * "xnnpack" (num_threads, flags, weight_cache_file_path, kernel_mode) and "gpu_options"
 * (precision). */

#include "litert_common.h"

#ifdef __cplusplus
extern "C" {
#endif

LiteRtStatus LiteRtCreateOpaqueOptions(const char* identifier, void* payload,
                                       void (*destroy_payload)(void* payload),
                                       LiteRtOpaqueOptions* options);
/* Destroys the whole list. */
void LiteRtDestroyOpaqueOptions(LiteRtOpaqueOptions options);
/* The list, which may be null, takes `appended` over. */
LiteRtStatus LiteRtAppendOpaqueOptions(LiteRtOpaqueOptions* list, LiteRtOpaqueOptions appended);
LiteRtStatus LiteRtGetNextOpaqueOptions(LiteRtOpaqueOptions* options);
LiteRtStatus LiteRtGetOpaqueOptionsIdentifier(LiteRtOpaqueOptions options, const char** identifier);
LiteRtStatus LiteRtGetOpaqueOptionsData(LiteRtOpaqueOptions options, void** payload);
LiteRtStatus LiteRtFindOpaqueOptionsData(LiteRtOpaqueOptions list, const char* identifier,
                                         void** payload);

#ifdef __cplusplus
}
#endif
