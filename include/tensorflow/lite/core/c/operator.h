#pragma once

/* A custom operator whose callbacks see only opaque types (c_api_opaque.h).
 *
 * `init` is called once for each node, with its options, and what it returns is the node's user
 * data until `free`. `prepare` is called whenever the inputs' shapes change, and `invoke` for each
 * run. A callback "with data" also gets the `user_data` of Create, and beats the plain one. */

#include <stddef.h>
#include <stdint.h>

#include "../../builtin_ops.h"
#include "../../c/c_api_types.h"

#ifdef __cplusplus
extern "C" {
#endif

struct TfLiteAsyncKernel;

/* The operator, and `custom_name`, must outlive the interpreters that use them. */
TfLiteOperator* TfLiteOperatorCreate(TfLiteBuiltinOperator builtin_code, const char* custom_name,
                                     int version, void* user_data);
void TfLiteOperatorDelete(TfLiteOperator* op);

TfLiteBuiltinOperator TfLiteOperatorGetBuiltInCode(const TfLiteOperator* op);
const char* TfLiteOperatorGetCustomName(const TfLiteOperator* op);
int TfLiteOperatorGetVersion(const TfLiteOperator* op);
void* TfLiteOperatorGetUserData(const TfLiteOperator* op);

void TfLiteOperatorSetInit(TfLiteOperator* op, void* (*init)(TfLiteOpaqueContext* context,
                                                             const char* options, size_t length));
void TfLiteOperatorSetFree(TfLiteOperator* op,
                           void (*free)(TfLiteOpaqueContext* context, void* data));
void TfLiteOperatorSetPrepare(TfLiteOperator* op,
                              TfLiteStatus (*prepare)(TfLiteOpaqueContext* context,
                                                      TfLiteOpaqueNode* node));
void TfLiteOperatorSetInvoke(TfLiteOperator* op,
                             TfLiteStatus (*invoke)(TfLiteOpaqueContext* context,
                                                    TfLiteOpaqueNode* node));

TfLiteStatus TfLiteOperatorSetInitWithData(TfLiteOperator* op,
                                           void* (*init)(void* user_data,
                                                         TfLiteOpaqueContext* context,
                                                         const char* options, size_t length));
TfLiteStatus TfLiteOperatorSetFreeWithData(TfLiteOperator* op,
                                           void (*free)(void* user_data,
                                                        TfLiteOpaqueContext* context, void* data));
TfLiteStatus TfLiteOperatorSetPrepareWithData(TfLiteOperator* op,
                                              TfLiteStatus (*prepare)(void* user_data,
                                                                      TfLiteOpaqueContext* context,
                                                                      TfLiteOpaqueNode* node));
TfLiteStatus TfLiteOperatorSetInvokeWithData(TfLiteOperator* op,
                                             TfLiteStatus (*invoke)(void* user_data,
                                                                    TfLiteOpaqueContext* context,
                                                                    TfLiteOpaqueNode* node));

/* Permissions that circlet does not use: it calls `invoke`, with separate inputs and outputs. */
void TfLiteOperatorSetInplaceOperator(TfLiteOperator* op, uint64_t inplace_operator);
void TfLiteOperatorSetAsyncKernel(
    TfLiteOperator* op, struct TfLiteAsyncKernel* (*async_kernel)(TfLiteOpaqueContext* context,
                                                                  TfLiteOpaqueNode* node));
TfLiteStatus TfLiteOperatorSetAsyncKernelWithData(
    TfLiteOperator* op,
    struct TfLiteAsyncKernel* (*async_kernel)(void* user_data, TfLiteOpaqueContext* context,
                                              TfLiteOpaqueNode* node));

#ifdef __cplusplus
}
#endif
