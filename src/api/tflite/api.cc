// The calls on models and interpreters.

#include <cstdint>
#include <vector>

#include "base/error.h"
#include "interpreter.h"

namespace {

using circlet::Model;
using circlet::RequireArgument;
using circlet::tflite_c::Reporter;

int At(const std::vector<int>& tensors, int32_t index) {
  return index >= 0 && index < std::ssize(tensors) ? tensors[index] : -1;
}

const circlet::SubgraphInfo& Main(const TfLiteInterpreter* interpreter) {
  return interpreter->entry().subgraph();
}

}  // namespace

const char* TfLiteVersion() { return "2.19.1"; }
const char* TfLiteExtensionApisVersion() { return TfLiteVersion(); }
int TfLiteSchemaVersion() { return 3; }

TfLiteModel* TfLiteModelCreate(const void* model_data, size_t model_size) {
  return TfLiteModelCreateWithErrorReporter(model_data, model_size, nullptr, nullptr);
}

TfLiteModel* TfLiteModelCreateWithErrorReporter(const void* model_data, size_t model_size,
                                                Reporter::Callback reporter, void* user_data) {
  TfLiteModel* model = nullptr;
  Reporter{reporter, user_data}.Try([&] {
    RequireArgument(model_data != nullptr, "the model's data is null");
    model =
        new TfLiteModel{Model::FromView({static_cast<const std::byte*>(model_data), model_size})};
  });
  return model;
}

TfLiteModel* TfLiteModelCreateFromFile(const char* model_path) {
  return TfLiteModelCreateFromFileWithErrorReporter(model_path, nullptr, nullptr);
}

TfLiteModel* TfLiteModelCreateFromFileWithErrorReporter(const char* model_path,
                                                        Reporter::Callback reporter,
                                                        void* user_data) {
  TfLiteModel* model = nullptr;
  Reporter{reporter, user_data}.Try([&] {
    RequireArgument(model_path != nullptr, "the model's path is null");
    model = new TfLiteModel{Model::Load(model_path)};
  });
  return model;
}

void TfLiteModelDelete(TfLiteModel* model) { delete model; }

TfLiteInterpreter* TfLiteInterpreterCreate(const TfLiteModel* model,
                                           const TfLiteInterpreterOptions* optional_options) {
  if (model == nullptr) return nullptr;
  const auto options = optional_options ? *optional_options : TfLiteInterpreterOptions();
  TfLiteInterpreter* interpreter = nullptr;
  options.reporter.Try([&] { interpreter = new TfLiteInterpreter(model->model, options); });
  return interpreter;
}

TfLiteInterpreter* TfLiteInterpreterCreateWithSelectedOps(const TfLiteModel* model,
                                                          const TfLiteInterpreterOptions* options) {
  return TfLiteInterpreterCreate(model, options);
}

void TfLiteInterpreterDelete(TfLiteInterpreter* interpreter) { delete interpreter; }

TfLiteStatus TfLiteInterpreterAllocateTensors(TfLiteInterpreter* interpreter) {
  return interpreter ? interpreter->Allocate(interpreter->entry()) : kTfLiteError;
}

TfLiteStatus TfLiteInterpreterResizeInputTensor(TfLiteInterpreter* interpreter, int32_t input_index,
                                                const int* input_dims, int32_t input_dims_size) {
  if (interpreter == nullptr) return kTfLiteError;
  return interpreter->Resize(interpreter->entry(), At(Main(interpreter).inputs, input_index),
                             input_dims, input_dims_size);
}

TfLiteStatus TfLiteInterpreterInvoke(TfLiteInterpreter* interpreter) {
  return interpreter ? interpreter->Invoke(interpreter->entry()) : kTfLiteError;
}

TfLiteStatus TfLiteInterpreterCancel(const TfLiteInterpreter* interpreter) {
  return interpreter ? interpreter->Cancel() : kTfLiteError;
}

int32_t TfLiteInterpreterGetInputTensorCount(const TfLiteInterpreter* interpreter) {
  return interpreter ? static_cast<int32_t>(Main(interpreter).inputs.size()) : 0;
}

int32_t TfLiteInterpreterGetOutputTensorCount(const TfLiteInterpreter* interpreter) {
  return interpreter ? static_cast<int32_t>(Main(interpreter).outputs.size()) : 0;
}

const int* TfLiteInterpreterInputTensorIndices(const TfLiteInterpreter* interpreter) {
  return interpreter ? Main(interpreter).inputs.data() : nullptr;
}

const int* TfLiteInterpreterOutputTensorIndices(const TfLiteInterpreter* interpreter) {
  return interpreter ? Main(interpreter).outputs.data() : nullptr;
}

int32_t TfLiteInterpreterGetInputTensorIndex(const TfLiteInterpreter* interpreter,
                                             int32_t input_index) {
  return interpreter ? At(Main(interpreter).inputs, input_index) : -1;
}

int32_t TfLiteInterpreterGetOutputTensorIndex(const TfLiteInterpreter* interpreter,
                                              int32_t output_index) {
  return interpreter ? At(Main(interpreter).outputs, output_index) : -1;
}

TfLiteTensor* TfLiteInterpreterGetTensor(const TfLiteInterpreter* interpreter, int index) {
  return interpreter ? interpreter->Tensor(interpreter->entry(), index) : nullptr;
}

TfLiteTensor* TfLiteInterpreterGetInputTensor(const TfLiteInterpreter* interpreter,
                                              int32_t input_index) {
  return TfLiteInterpreterGetTensor(interpreter,
                                    TfLiteInterpreterGetInputTensorIndex(interpreter, input_index));
}

const TfLiteTensor* TfLiteInterpreterGetOutputTensor(const TfLiteInterpreter* interpreter,
                                                     int32_t output_index) {
  return TfLiteInterpreterGetTensor(
      interpreter, TfLiteInterpreterGetOutputTensorIndex(interpreter, output_index));
}

int32_t TfLiteInterpreterGetVariableTensorCount(const TfLiteInterpreter* interpreter) {
  return interpreter ? static_cast<int32_t>(interpreter->entry().variables().size()) : 0;
}

TfLiteTensor* TfLiteInterpreterGetVariableTensor(const TfLiteInterpreter* interpreter,
                                                 int32_t variable_index) {
  if (interpreter == nullptr) return nullptr;
  return TfLiteInterpreterGetTensor(interpreter,
                                    At(interpreter->entry().variables(), variable_index));
}

TfLiteStatus TfLiteInterpreterResetVariableTensors(TfLiteInterpreter* interpreter) {
  if (interpreter == nullptr) return kTfLiteError;
  return interpreter->reporter().Try([&] { interpreter->entry().ResetVariables(); });
}

TfLiteStatus TfLiteInterpreterSetCustomAllocationForTensor(TfLiteInterpreter* interpreter,
                                                           int tensor_index,
                                                           const TfLiteCustomAllocation* allocation,
                                                           int64_t flags) {
  constexpr uintptr_t kTensorAlignment = 64;
  if (interpreter == nullptr) return kTfLiteError;
  return interpreter->reporter().Try([&] {
    RequireArgument(allocation && allocation->data, "the custom allocation is null");
    RequireArgument((flags & kTfLiteCustomAllocationFlagsSkipAlignCheck) ||
                        reinterpret_cast<uintptr_t>(allocation->data) % kTensorAlignment == 0,
                    "the custom allocation is not at a multiple of {}", kTensorAlignment);
    interpreter->entry().UseMemory(tensor_index,
                                   {static_cast<std::byte*>(allocation->data), allocation->bytes});
  });
}

TfLiteStatus TfLiteInterpreterModifyGraphWithDelegate(const TfLiteInterpreter* interpreter,
                                                      TfLiteDelegate* delegate) {
  if (interpreter == nullptr || delegate == nullptr) return kTfLiteError;
  return const_cast<TfLiteInterpreter*>(interpreter)->Apply(*delegate);
}

void TfLiteSetAllowBufferHandleOutput(const TfLiteInterpreter*, bool) {}

TfLiteStatus TfLiteInterpreterEnsureTensorDataIsReadable(TfLiteInterpreter* interpreter,
                                                         int tensor_index) {
  return TfLiteInterpreterGetTensor(interpreter, tensor_index) ? kTfLiteOk : kTfLiteError;
}

TfLiteStatus TfLiteInterpreterGetBufferHandle(TfLiteInterpreter* interpreter, int tensor_index,
                                              TfLiteBufferHandle* handle,
                                              TfLiteOpaqueDelegate** delegate) {
  if (!TfLiteInterpreterGetTensor(interpreter, tensor_index) || !handle || !delegate)
    return kTfLiteError;
  *handle = kTfLiteNullBufferHandle;
  *delegate = nullptr;
  return kTfLiteOk;
}

TfLiteStatus TfLiteInterpreterSetBufferHandle(TfLiteInterpreter* interpreter, TfLiteTensor*,
                                              TfLiteBufferHandle handle, TfLiteOpaqueDelegate*) {
  if (interpreter == nullptr) return kTfLiteError;
  return interpreter->reporter().Try([&] {
    RequireArgument(handle == kTfLiteNullBufferHandle,
                    "circlet applies no delegate that has buffers");
  });
}
