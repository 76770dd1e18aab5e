#pragma once

/* A tensor's shape. */

#include "litert_common.h"

#ifdef __cplusplus
extern "C" {
#endif

#define LITERT_TENSOR_MAX_RANK 8

typedef struct {
  unsigned int rank : 7;
  bool has_strides : 1; /* Buffers with strides are refused. */
  int32_t dimensions[LITERT_TENSOR_MAX_RANK];
  uint32_t strides[LITERT_TENSOR_MAX_RANK];
} LiteRtLayout;

LiteRtStatus LiteRtGetNumLayoutElements(const LiteRtLayout* layout, size_t* num_elements);
LiteRtStatus LiteRtIsSameLayout(const LiteRtLayout* a, const LiteRtLayout* b, bool* same);

#ifdef __cplusplus
}
#endif
