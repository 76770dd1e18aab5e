// The part of LiteRT 2.4's C API that driver.c calls. Its wheel has the library but no headers.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef void *LiteRtEnvironment, *LiteRtModel, *LiteRtOptions, *LiteRtCompiledModel,
    *LiteRtSignature, *LiteRtTensor, *LiteRtTensorBuffer, *LiteRtTensorBufferRequirements;
typedef size_t LiteRtParamIndex;
typedef struct {
  int element_type;
  int layout[63];  // Only passed on, so larger than the real one.
} LiteRtRankedTensorType;

enum { kLiteRtStatusOk = 0, kLiteRtHwAcceleratorCpu = 1 };
enum { kLiteRtTensorBufferLockModeRead = 0, kLiteRtTensorBufferLockModeWrite = 1 };

int LiteRtCreateEnvironment(int option_count, const void* options, LiteRtEnvironment*);
int LiteRtCreateModelFromFile(LiteRtEnvironment, const char* path, LiteRtModel*);
int LiteRtCreateOptions(LiteRtOptions*);
int LiteRtSetOptionsHardwareAccelerators(LiteRtOptions, int accelerators);
int LiteRtCreateCompiledModel(LiteRtEnvironment, LiteRtModel, LiteRtOptions, LiteRtCompiledModel*);
int LiteRtCompiledModelIsFullyAccelerated(LiteRtCompiledModel, bool*);
int LiteRtRunCompiledModel(LiteRtCompiledModel, size_t signature, size_t input_count,
                           LiteRtTensorBuffer* inputs, size_t output_count,
                           LiteRtTensorBuffer* outputs);

int LiteRtGetModelSignature(LiteRtModel, size_t index, LiteRtSignature*);
int LiteRtGetNumSignatureInputs(LiteRtSignature, size_t*);
int LiteRtGetNumSignatureOutputs(LiteRtSignature, size_t*);
int LiteRtGetSignatureInputTensorByIndex(LiteRtSignature, size_t index, LiteRtTensor*);
int LiteRtGetSignatureOutputTensorByIndex(LiteRtSignature, size_t index, LiteRtTensor*);
int LiteRtGetRankedTensorType(LiteRtTensor, LiteRtRankedTensorType*);

int LiteRtGetCompiledModelInputBufferRequirements(LiteRtCompiledModel, size_t signature,
                                                  size_t index, LiteRtTensorBufferRequirements*);
int LiteRtGetCompiledModelOutputBufferRequirements(LiteRtCompiledModel, size_t signature,
                                                   size_t index, LiteRtTensorBufferRequirements*);
int LiteRtCreateManagedTensorBufferFromRequirements(LiteRtEnvironment,
                                                    const LiteRtRankedTensorType*,
                                                    LiteRtTensorBufferRequirements,
                                                    LiteRtTensorBuffer*);
int LiteRtGetTensorBufferPackedSize(LiteRtTensorBuffer, size_t*);
int LiteRtLockTensorBuffer(LiteRtTensorBuffer, void** data, int mode);
int LiteRtUnlockTensorBuffer(LiteRtTensorBuffer);
