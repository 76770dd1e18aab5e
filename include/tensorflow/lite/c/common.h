#pragma once

/* The structures of TensorFlow Lite's C API, with its layouts. A tensor's `dims`, `dims_signature`
 * and quantization come from malloc, as does its data if it is kTfLiteDynamic, so a program may
 * free and replace them. */

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "c_api_types.h"

#ifdef __cplusplus
extern "C" {
#endif

#define kTfLiteOptionalTensor (-1)

typedef struct TfLiteIntArray {
  int size;
  __extension__ int data[0];
} TfLiteIntArray;

typedef struct TfLiteFloatArray {
  int size;
  __extension__ float data[0];
} TfLiteFloatArray;

size_t TfLiteIntArrayGetSizeInBytes(int size);
TfLiteIntArray* TfLiteIntArrayCreate(int size);
TfLiteIntArray* TfLiteIntArrayCopy(const TfLiteIntArray* source);
int TfLiteIntArrayEqual(const TfLiteIntArray* a, const TfLiteIntArray* b);
int TfLiteIntArrayEqualsArray(const TfLiteIntArray* a, int b_size, const int b_data[]);
void TfLiteIntArrayFree(TfLiteIntArray* array);

int TfLiteFloatArrayGetSizeInBytes(int size);
TfLiteFloatArray* TfLiteFloatArrayCreate(int size);
TfLiteFloatArray* TfLiteFloatArrayCopy(const TfLiteFloatArray* source);
void TfLiteFloatArrayFree(TfLiteFloatArray* array);

typedef struct TfLiteComplex64 {
  float re, im;
} TfLiteComplex64;
typedef struct TfLiteComplex128 {
  double re, im;
} TfLiteComplex128;
typedef struct TfLiteFloat16 {
  uint16_t data;
} TfLiteFloat16;
typedef struct TfLiteBFloat16 {
  uint16_t data;
} TfLiteBFloat16;

const char* TfLiteTypeGetName(TfLiteType type);

typedef enum TfLiteQuantizationType {
  kTfLiteNoQuantization = 0,
  kTfLiteAffineQuantization = 1
} TfLiteQuantizationType;

typedef struct TfLiteAffineQuantization {
  TfLiteFloatArray* scale;
  TfLiteIntArray* zero_point;
  int32_t quantized_dimension;
} TfLiteAffineQuantization;

typedef struct TfLiteQuantization {
  TfLiteQuantizationType type;
  void* params; /* A TfLiteAffineQuantization, or null. */
} TfLiteQuantization;

void TfLiteQuantizationFree(TfLiteQuantization* quantization);

typedef enum TfLiteDimensionType { kTfLiteDimDense = 0, kTfLiteDimSparseCSR } TfLiteDimensionType;

typedef struct TfLiteDimensionMetadata {
  TfLiteDimensionType format;
  int dense_size;
  TfLiteIntArray* array_segments;
  TfLiteIntArray* array_indices;
} TfLiteDimensionMetadata;

typedef struct TfLiteSparsity {
  TfLiteIntArray* traversal_order;
  TfLiteIntArray* block_map;
  TfLiteDimensionMetadata* dim_metadata;
  int dim_metadata_size;
} TfLiteSparsity;

void TfLiteSparsityFree(TfLiteSparsity* sparsity);

typedef union TfLitePtrUnion {
  void* data;
  char* raw;
  const char* raw_const;
  float* f;
  double* f64;
  TfLiteFloat16* f16;
  TfLiteBFloat16* bf16;
  TfLiteComplex64* c64;
  TfLiteComplex128* c128;
  bool* b;
  int8_t* int8;
  uint8_t* uint8;
  int16_t* i16;
  uint16_t* ui16;
  int32_t* i32;
  uint32_t* u32;
  int64_t* i64;
  uint64_t* u64;
} TfLitePtrUnion;

typedef enum TfLiteAllocationType {
  kTfLiteMemNone = 0,
  kTfLiteMmapRo,
  kTfLiteArenaRw,
  kTfLiteArenaRwPersistent,
  kTfLiteDynamic,
  kTfLitePersistentRo,
  kTfLiteCustom,
  kTfLiteVariantObject,
  kTfLiteNonCpu
} TfLiteAllocationType;

typedef int TfLiteBufferHandle;
enum { kTfLiteNullBufferHandle = -1 };

struct TfLiteTensor {
  TfLiteType type;
  TfLitePtrUnion data;
  TfLiteIntArray* dims;
  TfLiteQuantizationParams params;
  TfLiteAllocationType allocation_type;
  size_t bytes;
  const void* allocation; /* Unused. */
  const char* name;
  TfLiteDelegate* delegate; /* Unused, as are the next two. */
  TfLiteBufferHandle buffer_handle;
  bool data_is_stale;
  bool is_variable;
  TfLiteQuantization quantization;
  TfLiteSparsity* sparsity;             /* Null: sparse constants are made dense. */
  const TfLiteIntArray* dims_signature; /* Empty, or the shape with -1 where it may vary. */
};

/* These free only what the tensor owns, and never the structure itself. */
void TfLiteTensorDataFree(TfLiteTensor* tensor);
void TfLiteTensorFree(TfLiteTensor* tensor);
/* Frees what the tensor owns, and takes `dims` over. */
void TfLiteTensorReset(TfLiteType type, const char* name, TfLiteIntArray* dims,
                       TfLiteQuantizationParams quantization, char* buffer, size_t size,
                       TfLiteAllocationType allocation_type, const void* allocation,
                       bool is_variable, TfLiteTensor* tensor);
/* Copies the type, shape and values between tensors with as many bytes. */
TfLiteStatus TfLiteTensorCopy(const TfLiteTensor* source, TfLiteTensor* destination);
/* These do nothing unless the tensor is kTfLiteDynamic or kTfLitePersistentRo. */
TfLiteStatus TfLiteTensorRealloc(size_t bytes, TfLiteTensor* tensor);
TfLiteStatus TfLiteTensorResizeMaybeCopy(size_t bytes, TfLiteTensor* tensor, bool preserve_data);
/* `dims_signature`, or `dims` where that is empty. */
const TfLiteIntArray* TfLiteTensorGetDimsSignature(const TfLiteTensor* tensor);

/* What follows from a tensor's allocation type. */
typedef enum TfLiteAllocationStrategy {
  kTfLiteAllocationStrategyUnknown,
  kTfLiteAllocationStrategyNone,
  kTfLiteAllocationStrategyMMap,
  kTfLiteAllocationStrategyArena,
  kTfLiteAllocationStrategyMalloc,
  kTfLiteAllocationStrategyNew
} TfLiteAllocationStrategy;

typedef enum TfLiteRunStability {
  kTfLiteRunStabilityUnknown,
  kTfLiteRunStabilityUnstable,
  kTfLiteRunStabilitySingleRun,
  kTfLiteRunStabilityAcrossRuns
} TfLiteRunStability;

typedef enum TfLiteRunStep {
  kTfLiteRunStepUnknown,
  kTfLiteRunStepInit,
  kTfLiteRunStepPrepare,
  kTfLiteRunStepEval
} TfLiteRunStep;

TfLiteAllocationStrategy TfLiteTensorGetAllocationStrategy(const TfLiteTensor* tensor);
TfLiteRunStability TfLiteTensorGetBufferAddressStability(const TfLiteTensor* tensor);
TfLiteRunStability TfLiteTensorGetDataStability(const TfLiteTensor* tensor);
TfLiteRunStep TfLiteTensorGetDataKnownStep(const TfLiteTensor* tensor);
TfLiteRunStep TfLiteTensorGetShapeKnownStep(const TfLiteTensor* tensor);

typedef struct TfLiteCustomAllocation {
  void* data;
  size_t bytes;
} TfLiteCustomAllocation;

typedef enum TfLiteCustomAllocationFlags {
  kTfLiteCustomAllocationFlagsNone = 0,
  kTfLiteCustomAllocationFlagsSkipAlignCheck = 1
} TfLiteCustomAllocationFlags;

/* Custom operators. The arrays of a node hold indices into its context's `tensors`. */
typedef struct TfLiteNode {
  TfLiteIntArray* inputs;
  TfLiteIntArray* outputs;
  TfLiteIntArray* intermediates;
  TfLiteIntArray* temporaries; /* The operator may free and replace it. */
  void* user_data;             /* What `init` returned. */
  void* builtin_data;          /* Null. */
  const void* custom_initial_data;
  int custom_initial_data_size;
  TfLiteDelegate* delegate;
  bool might_have_side_effect;
} TfLiteNode;

typedef enum TfLiteInPlaceOp {
  kTfLiteInplaceOpNone = 0,
  kTfLiteInplaceOpDataUnmodified = 1,
  kTfLiteInplaceInputCanBeSharedWithCorrespondingOutput = 2,
  kTfLiteInplaceOpInput0Shared = 4,
  kTfLiteInplaceOpInput1Shared = 8,
  kTfLiteInplaceOpInput2Shared = 16
} TfLiteInPlaceOp;

/* The callbacks are those that operator.h describes. Any but `invoke` may be null. */
typedef struct TfLiteRegistration {
  void* (*init)(TfLiteContext* context, const char* options, size_t length);
  void (*free)(TfLiteContext* context, void* data);
  TfLiteStatus (*prepare)(TfLiteContext* context, TfLiteNode* node);
  TfLiteStatus (*invoke)(TfLiteContext* context, TfLiteNode* node);
  const char* (*profiling_string)(const TfLiteContext* context, const TfLiteNode* node);
  int32_t builtin_code;
  const char* custom_name;
  int version;
  TfLiteOperator* registration_external;
  struct TfLiteAsyncKernel* (*async_kernel)(TfLiteContext* context, TfLiteNode* node);
  uint64_t inplace_operator;
} TfLiteRegistration;

/* Earlier releases' forms of it, which begin with the same four callbacks. */
typedef TfLiteRegistration TfLiteRegistration_V1, TfLiteRegistration_V2, TfLiteRegistration_V3;

/* For `init` to return when it fails. */
void* TfLiteKernelInitFailed(void);

typedef enum TfLiteExternalContextType {
  kTfLiteEigenContext = 0,
  kTfLiteGemmLowpContext = 1,
  kTfLiteEdgeTpuContext = 2,
  kTfLiteCpuBackendContext = 3,
  kTfLiteMaxExternalContexts = 4
} TfLiteExternalContextType;

typedef struct TfLiteExternalContext {
  TfLiteExternalContextType type;
  TfLiteStatus (*Refresh)(TfLiteContext* context);
} TfLiteExternalContext;

typedef struct TfLiteDelegateParams {
  TfLiteDelegate* delegate;
  TfLiteIntArray* nodes_to_replace;
  TfLiteIntArray* input_tensors;
  TfLiteIntArray* output_tensors;
} TfLiteDelegateParams;

/* What a custom operator sees: a graph of its one node, with that node's tensors. As in TensorFlow
 * Lite, the functions that only delegates may call give an error, and those of TFLite Micro (the
 * buffer functions, ResizeTensorExplicit and GetEvalTensor) are null. */
struct TfLiteContext {
  size_t tensors_size;
  TfLiteStatus (*GetExecutionPlan)(TfLiteContext*, TfLiteIntArray** execution_plan);
  TfLiteTensor* tensors;
  void* impl_;
  /* Takes `new_size` over. While the node runs, only a kTfLiteDynamic tensor can be resized. */
  TfLiteStatus (*ResizeTensor)(TfLiteContext*, TfLiteTensor* tensor, TfLiteIntArray* new_size);
  void (*ReportError)(TfLiteContext*, const char* format, ...);
  /* May move `tensors`. */
  TfLiteStatus (*AddTensors)(TfLiteContext*, int count, int* first_index);
  TfLiteStatus (*GetNodeAndRegistration)(TfLiteContext*, int node_index, TfLiteNode** node,
                                         TfLiteRegistration** registration);
  TfLiteStatus (*ReplaceNodeSubsetsWithDelegateKernels)(TfLiteContext*,
                                                        TfLiteRegistration registration,
                                                        const TfLiteIntArray* nodes,
                                                        TfLiteDelegate* delegate);
  int recommended_num_threads;
  TfLiteExternalContext* (*GetExternalContext)(TfLiteContext*, TfLiteExternalContextType);
  void (*SetExternalContext)(TfLiteContext*, TfLiteExternalContextType, TfLiteExternalContext*);
  bool allow_fp32_relax_to_fp16;
  void* profiler;
  void* (*AllocatePersistentBuffer)(TfLiteContext*, size_t bytes);
  TfLiteStatus (*AllocateBufferForEval)(TfLiteContext*, size_t bytes, void** buffer);
  TfLiteStatus (*RequestScratchBufferInArena)(TfLiteContext*, size_t bytes, int* index);
  void* (*GetScratchBuffer)(TfLiteContext*, int index);
  TfLiteStatus (*ResizeTensorExplicit)(TfLiteContext*, TfLiteTensor* tensor, int rank,
                                       const int* shape);
  TfLiteStatus (*PreviewDelegatePartitioning)(TfLiteContext*, const TfLiteIntArray* nodes,
                                              TfLiteDelegateParams** partitions,
                                              int* partition_count);
  TfLiteTensor* (*GetTensor)(const TfLiteContext*, int index);
  struct TfLiteEvalTensor* (*GetEvalTensor)(const TfLiteContext*, int index);
  TfLiteStatus (*GetModelMetadata)(const TfLiteContext*, const char* name, const char** data,
                                   size_t* bytes);
  TfLiteStatus (*AcquireSubgraphContext)(TfLiteContext*, int subgraph, TfLiteContext** acquired);
  TfLiteStatus (*ReleaseSubgraphContext)(TfLiteContext*, int subgraph);
};

#define TF_LITE_KERNEL_LOG(context, ...) (context)->ReportError((context), __VA_ARGS__)
#define TF_LITE_MAYBE_KERNEL_LOG(context, ...)             \
  do {                                                     \
    if (context) TF_LITE_KERNEL_LOG(context, __VA_ARGS__); \
  } while (0)
/* Each of these returns from the function that it is in, unless all is well. */
#define TF_LITE_ENSURE_MSG(context, holds, ...) \
  do {                                          \
    if (!(holds)) {                             \
      TF_LITE_KERNEL_LOG(context, __VA_ARGS__); \
      return kTfLiteError;                      \
    }                                           \
  } while (0)
#define TF_LITE_ENSURE(context, holds) \
  TF_LITE_ENSURE_MSG(context, holds, "%s:%d: expected %s", __FILE__, __LINE__, #holds)
#define TF_LITE_ENSURE_EQ(context, a, b) TF_LITE_ENSURE(context, (a) == (b))
#define TF_LITE_ENSURE_TYPES_EQ(context, a, b) TF_LITE_ENSURE_EQ(context, a, b)
#define TF_LITE_ENSURE_NEAR(context, a, b, epsilon) \
  TF_LITE_ENSURE(context, (a) - (b) <= (epsilon) && (b) - (a) <= (epsilon))
#define TF_LITE_ENSURE_STATUS(call)                         \
  do {                                                      \
    const TfLiteStatus tf_lite_status = (call);             \
    if (tf_lite_status != kTfLiteOk) return tf_lite_status; \
  } while (0)
#define TF_LITE_ENSURE_OK(context, call) TF_LITE_ENSURE_STATUS(call)

/* A program can make a delegate, but circlet applies only those of xnnpack_delegate.h. */
typedef enum TfLiteDelegateFlags {
  kTfLiteDelegateFlagsNone = 0,
  kTfLiteDelegateFlagsAllowDynamicTensors = 1,
  kTfLiteDelegateFlagsRequirePropagatedShapes = 2,
  kTfLiteDelegateFlagsPerOperatorProfiling = 4
} TfLiteDelegateFlags;

typedef struct TfLiteOpaqueDelegateBuilder {
  void* data;
  TfLiteStatus (*Prepare)(TfLiteOpaqueContext*, TfLiteOpaqueDelegate*, void* data);
  TfLiteStatus (*CopyFromBufferHandle)(TfLiteOpaqueContext*, TfLiteOpaqueDelegate*, void* data,
                                       TfLiteBufferHandle, TfLiteOpaqueTensor*);
  TfLiteStatus (*CopyToBufferHandle)(TfLiteOpaqueContext*, TfLiteOpaqueDelegate*, void* data,
                                     TfLiteBufferHandle, TfLiteOpaqueTensor*);
  void (*FreeBufferHandle)(TfLiteOpaqueContext*, TfLiteOpaqueDelegate*, void* data,
                           TfLiteBufferHandle*);
  int64_t flags;
} TfLiteOpaqueDelegateBuilder;

struct TfLiteDelegate {
  void* data_;
  TfLiteStatus (*Prepare)(TfLiteContext*, TfLiteDelegate*);
  TfLiteStatus (*CopyFromBufferHandle)(TfLiteContext*, TfLiteDelegate*, TfLiteBufferHandle,
                                       TfLiteTensor*);
  TfLiteStatus (*CopyToBufferHandle)(TfLiteContext*, TfLiteDelegate*, TfLiteBufferHandle,
                                     TfLiteTensor*);
  void (*FreeBufferHandle)(TfLiteContext*, TfLiteDelegate*, TfLiteBufferHandle*);
  int64_t flags;
  TfLiteOpaqueDelegateBuilder* opaque_delegate_builder;
};

TfLiteDelegate TfLiteDelegateCreate(void);

#ifdef __cplusplus
}
#endif
