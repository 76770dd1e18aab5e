#pragma once

/* The XNNPACK delegate of TensorFlow Lite 2.17 to 2.19. Here it sets up circlet's `cpu` back end.
 */

#include "../../c/common.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Allows 16-bit products: circlet's precision `fast`. */
#define TFLITE_XNNPACK_DELEGATE_FLAG_FORCE_FP16 0x04
/* These widen what XNNPACK takes. `cpu` takes all of it without them. */
#define TFLITE_XNNPACK_DELEGATE_FLAG_QS8 0x01
#define TFLITE_XNNPACK_DELEGATE_FLAG_QU8 0x02
#define TFLITE_XNNPACK_DELEGATE_FLAG_DYNAMIC_FULLY_CONNECTED 0x08
#define TFLITE_XNNPACK_DELEGATE_FLAG_VARIABLE_OPERATORS 0x10
#define TFLITE_XNNPACK_DELEGATE_FLAG_TRANSIENT_INDIRECTION_BUFFER 0x20
#define TFLITE_XNNPACK_DELEGATE_FLAG_ENABLE_LATEST_OPERATORS 0x40
#define TFLITE_XNNPACK_DELEGATE_FLAG_ENABLE_SUBGRAPH_RESHAPING 0x80

struct TfLiteXNNPackDelegateWeightsCache;

typedef struct {
  int32_t num_threads; /* An interpreter uses the larger of this and its own count. */
  uint32_t flags;
  /* Interpreters of one TfLiteModel that have the same cache share their packed weights. */
  struct TfLiteXNNPackDelegateWeightsCache* weights_cache;
  bool handle_variable_ops;
  /* Packed weights are kept for the next start, in a folder of this name with ".circlet" added. */
  const char* weight_cache_file_path;
} TfLiteXNNPackDelegateOptions;

TfLiteXNNPackDelegateOptions TfLiteXNNPackDelegateOptionsDefault(void);

/* Null options are the defaults. The context is not used. */
TfLiteDelegate* TfLiteXNNPackDelegateCreate(const TfLiteXNNPackDelegateOptions* options);
TfLiteDelegate* TfLiteXNNPackDelegateCreateWithThreadpool(
    const TfLiteXNNPackDelegateOptions* options, TfLiteContext* context);
void TfLiteXNNPackDelegateDelete(TfLiteDelegate* delegate);

const TfLiteXNNPackDelegateOptions* TfLiteXNNPackDelegateGetOptions(TfLiteDelegate* delegate);
int TfLiteXNNPackDelegateGetFlags(TfLiteDelegate* delegate);
/* Null: circlet's threads are not a pthreadpool. */
void* TfLiteXNNPackDelegateGetThreadPool(TfLiteDelegate* delegate);

/* A cache needs neither a size nor finalizing, and may be deleted before its interpreters. */
struct TfLiteXNNPackDelegateWeightsCache* TfLiteXNNPackDelegateWeightsCacheCreate(void);
struct TfLiteXNNPackDelegateWeightsCache* TfLiteXNNPackDelegateWeightsCacheCreateWithSize(
    size_t size);
bool TfLiteXNNPackDelegateWeightsCacheFinalizeSoft(struct TfLiteXNNPackDelegateWeightsCache* cache);
bool TfLiteXNNPackDelegateWeightsCacheFinalizeHard(struct TfLiteXNNPackDelegateWeightsCache* cache);
void TfLiteXNNPackDelegateWeightsCacheDelete(struct TfLiteXNNPackDelegateWeightsCache* cache);

#ifdef __cplusplus
}
#endif
