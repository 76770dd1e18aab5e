#pragma once

/* A model that is ready to run. One thread at a time may use it. */

#include "litert_layout.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The model and the options may be destroyed afterwards. */
LiteRtStatus LiteRtCreateCompiledModel(LiteRtEnvironment environment, LiteRtModel model,
                                       LiteRtOptions options, LiteRtCompiledModel* compiled);
void LiteRtDestroyCompiledModel(LiteRtCompiledModel compiled);
LiteRtStatus LiteRtGetCompiledModelEnvironment(LiteRtCompiledModel compiled,
                                               LiteRtEnvironment* environment);
/* Whether every operator runs on one of the accelerators that were asked for. */
LiteRtStatus LiteRtCompiledModelIsFullyAccelerated(LiteRtCompiledModel compiled, bool* fully);

/* These follow the inputs' present shapes. */
LiteRtStatus LiteRtGetCompiledModelInputBufferRequirements(
    LiteRtCompiledModel compiled, LiteRtParamIndex signature, LiteRtParamIndex input,
    LiteRtTensorBufferRequirements* requirements);
LiteRtStatus LiteRtGetCompiledModelOutputBufferRequirements(
    LiteRtCompiledModel compiled, LiteRtParamIndex signature, LiteRtParamIndex output,
    LiteRtTensorBufferRequirements* requirements);
LiteRtStatus LiteRtGetCompiledModelInputTensorLayout(LiteRtCompiledModel compiled,
                                                     LiteRtParamIndex signature,
                                                     LiteRtParamIndex input, LiteRtLayout* layout);
LiteRtStatus LiteRtGetCompiledModelOutputTensorLayouts(LiteRtCompiledModel compiled,
                                                       LiteRtParamIndex signature, size_t count,
                                                       LiteRtLayout* layouts,
                                                       bool update_allocation);

/* The first may change only the sizes that the model lets vary. */
LiteRtStatus LiteRtCompiledModelResizeInputTensor(LiteRtCompiledModel compiled,
                                                  LiteRtParamIndex signature,
                                                  LiteRtParamIndex input, const int* dims,
                                                  size_t rank);
LiteRtStatus LiteRtCompiledModelResizeInputTensorNonStrict(LiteRtCompiledModel compiled,
                                                           LiteRtParamIndex signature,
                                                           LiteRtParamIndex input, const int* dims,
                                                           size_t rank);

/* An input whose sizes may vary takes its buffer's shape. A buffer that is both an input and an
 * output is updated in place. */
LiteRtStatus LiteRtRunCompiledModel(LiteRtCompiledModel compiled, LiteRtParamIndex signature,
                                    size_t input_count, LiteRtTensorBuffer* inputs,
                                    size_t output_count, LiteRtTensorBuffer* outputs);
/* Runs to the end too, and sets `async`, if it is not null, to false. */
LiteRtStatus LiteRtRunCompiledModelAsync(LiteRtCompiledModel compiled, LiteRtParamIndex signature,
                                         size_t input_count, LiteRtTensorBuffer* inputs,
                                         size_t output_count, LiteRtTensorBuffer* outputs,
                                         bool* async);
/* Polled during runs. True ends the run with kLiteRtStatusCancelled. */
LiteRtStatus LiteRtSetCompiledModelCancellationFunction(LiteRtCompiledModel compiled, void* data,
                                                        bool (*is_cancelled)(void* data));

#ifdef __cplusplus
}
#endif
