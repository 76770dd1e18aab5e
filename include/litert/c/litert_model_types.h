#pragma once

/* Tensors' types and quantization. */

#include "litert_layout.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  kLiteRtElementTypeNone = 0,
  kLiteRtElementTypeFloat32,
  kLiteRtElementTypeInt32,
  kLiteRtElementTypeUInt8,
  kLiteRtElementTypeInt64,
  kLiteRtElementTypeTfString,
  kLiteRtElementTypeBool,
  kLiteRtElementTypeInt16,
  kLiteRtElementTypeComplex64,
  kLiteRtElementTypeInt8,
  kLiteRtElementTypeFloat16 = 10,
  kLiteRtElementTypeFloat64,
  kLiteRtElementTypeComplex128,
  kLiteRtElementTypeUInt64,
  kLiteRtElementTypeTfResource,
  kLiteRtElementTypeTfVariant,
  kLiteRtElementTypeUInt32,
  kLiteRtElementTypeUInt16,
  kLiteRtElementTypeInt4,
  kLiteRtElementTypeBFloat16,
  kLiteRtElementTypeInt2 = 20,
  kLiteRtElementTypeUInt4
} LiteRtElementType;

typedef struct {
  LiteRtElementType element_type;
  LiteRtLayout layout;
} LiteRtRankedTensorType;

typedef enum { kLiteRtRankedTensorType = 0, kLiteRtUnrankedTensorType = 1 } LiteRtTensorTypeId;

typedef enum {
  kLiteRtQuantizationNone = 0,
  kLiteRtQuantizationPerTensor = 1,
  kLiteRtQuantizationPerChannel = 2,
  kLiteRtQuantizationBlockWise = 3
} LiteRtQuantizationTypeId;

typedef struct {
  float scale;
  int64_t zero_point;
} LiteRtQuantizationPerTensor;

typedef struct {
  int32_t quantized_dimension;
  uint64_t num_channels;
  float* scales;
  int64_t* zero_points;
} LiteRtQuantizationPerChannel;

#ifdef __cplusplus
}
#endif
