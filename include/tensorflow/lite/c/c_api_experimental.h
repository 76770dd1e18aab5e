#pragma once

/* TensorFlow Lite's experimental C API. */

#include "c_api.h"
#include "common.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The recurrent state of the main subgraph. Resetting leaves resource variables as they are. */
int32_t TfLiteInterpreterGetVariableTensorCount(const TfLiteInterpreter* interpreter);
TfLiteTensor* TfLiteInterpreterGetVariableTensor(const TfLiteInterpreter* interpreter,
                                                 int32_t variable_index);
TfLiteStatus TfLiteInterpreterResetVariableTensors(TfLiteInterpreter* interpreter);

int32_t TfLiteInterpreterGetInputTensorIndex(const TfLiteInterpreter* interpreter,
                                             int32_t input_index);
int32_t TfLiteInterpreterGetOutputTensorIndex(const TfLiteInterpreter* interpreter,
                                              int32_t output_index);

/* Puts an input or output in the caller's memory, which must outlive its use and, unless `flags`
 * say otherwise, lie at a multiple of 64. AllocateTensors must follow, and checks its size. */
TfLiteStatus TfLiteInterpreterSetCustomAllocationForTensor(TfLiteInterpreter* interpreter,
                                                           int tensor_index,
                                                           const TfLiteCustomAllocation* allocation,
                                                           int64_t flags);

TfLiteStatus TfLiteSignatureRunnerCancel(TfLiteSignatureRunner* signature_runner);

/* Kernels of the program's own. Those for custom operators are used. Built-in operators are always
 * circlet's: TfLiteInterpreterCreate fails if it is given a kernel for one that the model has. */
void TfLiteInterpreterOptionsAddCustomOp(TfLiteInterpreterOptions* options, const char* name,
                                         const TfLiteRegistration* registration,
                                         int32_t min_version, int32_t max_version);
void TfLiteInterpreterOptionsAddBuiltinOp(TfLiteInterpreterOptions* options,
                                          TfLiteBuiltinOperator op,
                                          const TfLiteRegistration* registration,
                                          int32_t min_version, int32_t max_version);

/* A resolver is asked, by TfLiteInterpreterCreate, for each operator of the model. */
typedef const TfLiteRegistration* (*TfLiteFindBuiltinOp)(void* user_data, TfLiteBuiltinOperator op,
                                                         int version);
typedef const TfLiteRegistration* (*TfLiteFindCustomOp)(void* user_data, const char* name,
                                                        int version);
typedef const TfLiteOperator* (*TfLiteFindBuiltinOperator)(void* user_data, int op, int version);
typedef const TfLiteOperator* (*TfLiteFindCustomOperator)(void* user_data, const char* name,
                                                          int version);

void TfLiteInterpreterOptionsSetOpResolver(TfLiteInterpreterOptions* options,
                                           TfLiteFindBuiltinOp find_builtin,
                                           TfLiteFindCustomOp find_custom, void* user_data);
void TfLiteInterpreterOptionsSetOpResolverV1(TfLiteInterpreterOptions* options,
                                             TfLiteFindBuiltinOp find_builtin,
                                             TfLiteFindCustomOp find_custom, void* user_data);
void TfLiteInterpreterOptionsSetOpResolverV2(TfLiteInterpreterOptions* options,
                                             TfLiteFindBuiltinOp find_builtin,
                                             TfLiteFindCustomOp find_custom, void* user_data);
void TfLiteInterpreterOptionsSetOpResolverV3(TfLiteInterpreterOptions* options,
                                             TfLiteFindBuiltinOp find_builtin,
                                             TfLiteFindCustomOp find_custom, void* user_data);
void TfLiteInterpreterOptionsSetOpResolverExternal(TfLiteInterpreterOptions* options,
                                                   TfLiteFindBuiltinOperator find_builtin,
                                                   TfLiteFindCustomOperator find_custom,
                                                   void* user_data);
/* The second pair is asked where the first gives nothing that can run. */
void TfLiteInterpreterOptionsSetOpResolverExternalWithFallback(
    TfLiteInterpreterOptions* options, TfLiteFindBuiltinOperator find_builtin_operator,
    TfLiteFindCustomOperator find_custom_operator, TfLiteFindBuiltinOp find_builtin,
    TfLiteFindCustomOp find_custom, void* user_data);
/* TfLiteInterpreterCreate: every built-in operator is there, whatever was selected. */
TfLiteInterpreter* TfLiteInterpreterCreateWithSelectedOps(const TfLiteModel* model,
                                                          const TfLiteInterpreterOptions* options);

/* For an XNNPACK delegate, before the first Invoke. Any other gives kTfLiteDelegateError. */
TfLiteStatus TfLiteInterpreterModifyGraphWithDelegate(const TfLiteInterpreter* interpreter,
                                                      TfLiteDelegate* delegate);
/* circlet's NNAPI runs on the same kernels, and they need no fallback, so these change nothing. */
void TfLiteInterpreterOptionsSetUseNNAPI(TfLiteInterpreterOptions* options, bool enable);
void TfLiteInterpreterOptionsSetEnableDelegateFallback(TfLiteInterpreterOptions* options,
                                                       bool enable);

/* Tensors are always in host memory: each is readable, has no buffer handle, and takes none. */
void TfLiteSetAllowBufferHandleOutput(const TfLiteInterpreter* interpreter, bool allow);
TfLiteStatus TfLiteInterpreterEnsureTensorDataIsReadable(TfLiteInterpreter* interpreter,
                                                         int tensor_index);
TfLiteStatus TfLiteInterpreterGetBufferHandle(TfLiteInterpreter* interpreter, int tensor_index,
                                              TfLiteBufferHandle* handle,
                                              TfLiteOpaqueDelegate** delegate);
TfLiteStatus TfLiteInterpreterSetBufferHandle(TfLiteInterpreter* interpreter, TfLiteTensor* tensor,
                                              TfLiteBufferHandle handle,
                                              TfLiteOpaqueDelegate* delegate);

/* The profiler gets no events; `circlet profile` times a model's operators. */
struct TfLiteTelemetryProfilerStruct;
void TfLiteInterpreterOptionsSetTelemetryProfiler(TfLiteInterpreterOptions* options,
                                                  struct TfLiteTelemetryProfilerStruct* profiler);

#ifdef __cplusplus
}
#endif
