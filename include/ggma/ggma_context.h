#pragma once

#include "ggma_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A model and its cache. One thread at a time may use it. */
typedef struct ggma_context ggma_context;

/* `package_path` is one of ONE's packages, or any other language model that circlet reads. */
GGMA_STATUS ggma_create_context(ggma_context** context, const char* package_path);
GGMA_STATUS ggma_free_context(ggma_context* context);

#ifdef __cplusplus
}
#endif
