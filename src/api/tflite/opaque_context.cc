// The calls of c_api_opaque.h on nodes and contexts.

#include <algorithm>
#include <new>
#include <utility>

#include "kernel.h"
#include "opaque.h"
#include "tensor.h"
#include "tensorflow/lite/c/c_api_opaque.h"
#include "types.h"

struct TfLiteOpaqueTensorBuilder {
  TfLiteTensor tensor;
};

namespace {

using circlet::tflite_c::Items;
using circlet::tflite_c::Kernel;
using circlet::tflite_c::Opaque;
using circlet::tflite_c::Plain;
using Builder = TfLiteOpaqueTensorBuilder;
using Context = TfLiteOpaqueContext;
using Node = TfLiteOpaqueNode;

int At(const TfLiteIntArray* array, int index) {
  return index >= 0 && index < array->size ? Items(array)[index] : -1;
}

TfLiteStatus List(const TfLiteIntArray* array, const int** items, int* count) {
  *items = Items(array).data();
  *count = static_cast<int>(Items(array).size());
  return kTfLiteOk;
}

TfLiteStatus Refuse(const Context* context, const char* function) {
  TF_LITE_KERNEL_LOG(Plain(context), "%s is only for delegates", function);
  return kTfLiteError;
}

template <typename Field, typename Value>
Builder* With(Builder* builder, Field field, Value value) {
  if (builder != nullptr) builder->tensor.*field = value;
  return builder;
}

}  // namespace

Builder* TfLiteOpaqueTensorBuilderCreate() { return new (std::nothrow) Builder(); }
void TfLiteOpaqueTensorBuilderDelete(Builder* builder) { delete builder; }

Builder* TfLiteOpaqueTensorBuilderSetType(Builder* builder, TfLiteType type) {
  return With(builder, &TfLiteTensor::type, type);
}

Builder* TfLiteOpaqueTensorBuilderSetData(Builder* builder, void* data) {
  return With(builder, &TfLiteTensor::data, TfLitePtrUnion{data});
}

Builder* TfLiteOpaqueTensorBuilderSetAllocationType(Builder* builder, TfLiteAllocationType type) {
  return With(builder, &TfLiteTensor::allocation_type, type);
}

Builder* TfLiteOpaqueTensorBuilderSetQuantizationParams(Builder* builder,
                                                        TfLiteQuantizationParams params) {
  return With(builder, &TfLiteTensor::params, params);
}

Builder* TfLiteOpaqueTensorBuilderSetQuantization(Builder* builder,
                                                  TfLiteQuantization quantization) {
  return With(builder, &TfLiteTensor::quantization, quantization);
}

int TfLiteOpaqueNodeNumberOfInputs(const Node* node) { return Plain(node)->inputs->size; }
int TfLiteOpaqueNodeNumberOfOutputs(const Node* node) { return Plain(node)->outputs->size; }
void* TfLiteOpaqueNodeGetUserData(const Node* node) { return Plain(node)->user_data; }
void* TfLiteOpaqueNodeGetBuiltinData(const Node* node) { return Plain(node)->builtin_data; }

int TfLiteOpaqueNodeGetInputTensorIndex(const Node* node, int index) {
  return At(Plain(node)->inputs, index);
}

int TfLiteOpaqueNodeGetOutputTensorIndex(const Node* node, int index) {
  return At(Plain(node)->outputs, index);
}

const TfLiteOpaqueTensor* TfLiteOpaqueNodeGetInput(const Context* context, const Node* node,
                                                   int index) {
  return TfLiteOpaqueContextGetOpaqueTensor(context, At(Plain(node)->inputs, index));
}

TfLiteOpaqueTensor* TfLiteOpaqueNodeGetOutput(Context* context, const Node* node, int index) {
  return TfLiteOpaqueContextGetOpaqueTensor(context, At(Plain(node)->outputs, index));
}

TfLiteStatus TfLiteOpaqueNodeInputs(const Node* node, const int** tensors, int* count) {
  return List(Plain(node)->inputs, tensors, count);
}

TfLiteStatus TfLiteOpaqueNodeOutputs(const Node* node, const int** tensors, int* count) {
  return List(Plain(node)->outputs, tensors, count);
}

TfLiteStatus TfLiteOpaqueNodeTemporaries(const Node* node, const int** tensors, int* count) {
  return List(Plain(node)->temporaries, tensors, count);
}

TfLiteStatus TfLiteOpaqueNodeSetTemporaries(Node* node, const int* tensors, int count) {
  TfLiteIntArray* copy = TfLiteIntArrayCreate(count);
  if (copy == nullptr) return kTfLiteError;
  std::copy_n(tensors, count, copy->data);
  TfLiteIntArrayFree(std::exchange(Plain(node)->temporaries, copy));
  return kTfLiteOk;
}

TfLiteStatus TfLiteOpaqueNodeGetCustomInitialData(const Node* node, const void** options,
                                                  int* size) {
  *options = Plain(node)->custom_initial_data;
  *size = Plain(node)->custom_initial_data_size;
  return kTfLiteOk;
}

size_t TfLiteOpaqueContextGetNumNodes(const Context*) { return 1; }
size_t TfLiteOpaqueContextGetNumTensors(const Context* context) {
  return Plain(context)->tensors_size;
}
const char* TfLiteOpaqueContextGetName(const Context*) { return ""; }

TfLiteOpaqueTensor* TfLiteOpaqueContextGetOpaqueTensor(const Context* context, int index) {
  return Opaque(Plain(context)->GetTensor(Plain(context), index));
}

TfLiteStatus TfLiteOpaqueContextGetInputs(const Context* context, const int** tensors, int* count) {
  return List(Kernel::Of(Plain(context)).node().inputs, tensors, count);
}

TfLiteStatus TfLiteOpaqueContextGetOutputs(const Context* context, const int** tensors,
                                           int* count) {
  return List(Kernel::Of(Plain(context)).node().outputs, tensors, count);
}

TfLiteStatus TfLiteOpaqueContextGetVariables(const Context* context, const int** tensors,
                                             int* count) {
  const std::vector<int>& variables = Kernel::Of(Plain(context)).variables();
  *tensors = variables.data();
  *count = static_cast<int>(variables.size());
  return kTfLiteOk;
}

TfLiteStatus TfLiteOpaqueContextResizeTensor(Context* context, TfLiteOpaqueTensor* tensor,
                                             TfLiteIntArray* new_size) {
  return Plain(context)->ResizeTensor(Plain(context), Plain(tensor), new_size);
}

TfLiteStatus TfLiteOpaqueContextAddTensor(Context* context, Builder* builder, int* index) {
  TfLiteContext* plain = Plain(context);
  TF_LITE_ENSURE(plain, builder != nullptr);
  const TfLiteAllocationType type = builder->tensor.allocation_type;
  const bool in_arena = type == kTfLiteArenaRw || type == kTfLiteArenaRwPersistent;
  TF_LITE_ENSURE_MSG(plain, type == kTfLiteDynamic || (in_arena && !builder->tensor.data.data),
                     "a new tensor must be kTfLiteDynamic, or in the arena and without data");
  int added = 0;
  TF_LITE_ENSURE_STATUS(plain->AddTensors(plain, 1, &added));
  plain->tensors[added] = builder->tensor;
  if (index != nullptr) *index = added;
  return kTfLiteOk;
}

TfLiteStatus TfLiteOpaqueContextGetSizeOfType(Context*, TfLiteType type, size_t* bytes) {
  const auto* entry = circlet::tflite_c::FindType(type);
  *bytes = entry ? circlet::ElementSize(entry->dtype) : 0;
  return *bytes != 0 ? kTfLiteOk : kTfLiteError;
}

TfLiteStatus TfLiteOpaqueContextGetMetadata(Context* context, const char* name, const char** data,
                                            size_t* bytes) {
  return Plain(context)->GetModelMetadata(Plain(context), name, data, bytes);
}

TfLiteStatus TfLiteOpaqueContextGetExternalContext(Context* context, void** external_context,
                                                   TfLiteExternalContextType type) {
  *external_context = Plain(context)->GetExternalContext(Plain(context), type);
  return kTfLiteOk;
}

void TfLiteOpaqueContextReportError(Context* context, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  TfLiteOpaqueContextReportErrorVa(context, format, arguments);
  va_end(arguments);
}

void TfLiteOpaqueContextReportErrorVa(Context* context, const char* format, va_list arguments) {
  Kernel::Of(Plain(context)).reporter().Report(format, arguments);
}

TfLiteStatus TfLiteOpaqueContextGetExecutionPlan(Context* context, TfLiteIntArray**) {
  return Refuse(context, __func__);
}

TfLiteStatus TfLiteOpaqueContextGetNodeAndRegistration(Context* context, int, Node**,
                                                       TfLiteOperator**) {
  return Refuse(context, __func__);
}

TfLiteStatus TfLiteOpaqueContextReplaceNodeSubsetsWithDelegateKernels(Context* context,
                                                                      TfLiteOperator*,
                                                                      const TfLiteIntArray*,
                                                                      TfLiteOpaqueDelegate*) {
  return Refuse(context, __func__);
}

TfLiteStatus TfLiteOpaqueContextAcquireSubgraphContext(Context* context, int, Context**) {
  return Refuse(context, __func__);
}

TfLiteStatus TfLiteOpaqueContextReleaseSubgraphContext(Context* context, int) {
  return Refuse(context, __func__);
}

TfLiteStatus TfLiteOpaqueContextMarkSubgraphAsDelegationSkippable(Context* context, int) {
  return Refuse(context, __func__);
}

TfLiteStatus TfLiteOpaqueContextGetNodeInitDataMmapInfo(const Context* context, const Node*, int*,
                                                        int64_t*, int64_t*) {
  return Refuse(context, __func__);
}
