#pragma once

#include <stddef.h>
#include <stdint.h>

typedef int32_t ggma_token;

typedef enum {
  GGMA_STATUS_NO_ERROR = 0,
  GGMA_STATUS_ERROR = 1,
  GGMA_STATUS_UNEXPECTED_NULL = 2,
  GGMA_STATUS_OUT_OF_MEMORY = 4,
  GGMA_STATUS_DEPRECATED_API = 6
} GGMA_STATUS;
