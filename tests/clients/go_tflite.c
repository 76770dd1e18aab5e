/* Makes the calls that go-tflite and BirdNET-Go make, and prints what it sees as JSON.
 * Usage: go_tflite DENSE_MODEL STRING_MODEL */

#include <stdio.h>
#include <string.h>
#include <tensorflow/lite/c/c_api_experimental.h>
#include <tensorflow/lite/c/c_api_opaque.h>
#include <tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h>

#include "report.h"

static void CountError(void* count, const char* format, va_list arguments) {
  (void)format;
  (void)arguments;
  ++*(int*)count;
}

static void RunDense(const char* key, TfLiteInterpreter* interpreter) {
  CHECK(TfLiteInterpreterAllocateTensors(interpreter));
  TfLiteTensor* input = TfLiteInterpreterGetInputTensor(interpreter, 0);
  Ramp(TfLiteTensorData(input), TfLiteTensorByteSize(input));
  CHECK(TfLiteInterpreterInvoke(interpreter));
  const TfLiteTensor* output = TfLiteInterpreterGetOutputTensor(interpreter, 0);
  PrintFloats(key, TfLiteTensorData(output), TfLiteTensorByteSize(output));
}

static void UseXnnpack(const TfLiteModel* model) {
  TfLiteXNNPackDelegateOptions settings = TfLiteXNNPackDelegateOptionsDefault();
  PrintInt("default flags", settings.flags);
  settings.num_threads = 2;
  settings.weights_cache = TfLiteXNNPackDelegateWeightsCacheCreate();
  TfLiteDelegate* delegate = TfLiteXNNPackDelegateCreate(&settings);
  PrintInt("threads", TfLiteXNNPackDelegateGetOptions(delegate)->num_threads);
  int errors = 0;
  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsSetErrorReporter(options, CountError, &errors);
  TfLiteInterpreterOptionsAddDelegate(options, delegate);
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, options);
  TfLiteInterpreterOptionsDelete(options);
  CHECK(!TfLiteXNNPackDelegateWeightsCacheFinalizeHard(settings.weights_cache));
  RunDense("xnnpack", interpreter);
  CHECK(TfLiteInterpreterResetVariableTensors(interpreter));
  PrintInt("errors", errors);
  TfLiteInterpreterDelete(interpreter);
  TfLiteXNNPackDelegateDelete(delegate);
  TfLiteXNNPackDelegateWeightsCacheDelete(settings.weights_cache);
}

static void UseOwnMemory(const TfLiteModel* model) {
  static _Alignas(64) float memory[2][2 * 64];
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, NULL);
  const int dims[] = {2, 64};
  CHECK(TfLiteInterpreterResizeInputTensor(interpreter, 0, dims, 2));
  const int tensors[] = {TfLiteInterpreterGetInputTensorIndex(interpreter, 0),
                         TfLiteInterpreterGetOutputTensorIndex(interpreter, 0)};
  for (int i = 0; i < 2; ++i) {
    const TfLiteCustomAllocation allocation = {memory[i], sizeof(memory[i])};
    CHECK(TfLiteInterpreterSetCustomAllocationForTensor(interpreter, tensors[i], &allocation, 0));
  }
  RunDense("resized", interpreter);
  PrintFloats("own memory", memory[1], sizeof(memory[1]));
  const TfLiteCustomAllocation odd = {&memory[0][1], sizeof(memory[0])};
  PrintInt("misaligned",
           TfLiteInterpreterSetCustomAllocationForTensor(interpreter, tensors[0], &odd, 0));
  TfLiteInterpreterDelete(interpreter);
}

static void PrintStrings(const char* key, const TfLiteTensor* tensor) {
  const TfLiteOpaqueTensor* opaque = (const TfLiteOpaqueTensor*)tensor;
  printf("\"%s\": \"", key);
  for (int i = 0; i < TfLiteOpaqueTensorGetStringCount(opaque); ++i) {
    const char* text = NULL;
    int length = 0;
    CHECK(TfLiteOpaqueTensorGetString(opaque, i, &text, &length));
    printf("%.*s,", length, text);
  }
  printf("\",");
}

/* The model gathers its second string, then its first. */
static void UseStrings(const char* path) {
  TfLiteModel* model = TfLiteModelCreateFromFile(path);
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, NULL);
  CHECK(TfLiteInterpreterAllocateTensors(interpreter));
  TfLiteTensor* input = TfLiteInterpreterGetInputTensor(interpreter, 0);

  const char* texts[] = {"wren", "robin", "owl"};
  const int lengths[] = {4, 5, 3};
  CHECK(TfLiteOpaqueTensorWriteStrings((TfLiteOpaqueTensor*)input, texts, 3, lengths));
  CHECK(TfLiteInterpreterInvoke(interpreter));
  PrintStrings("written strings", TfLiteInterpreterGetOutputTensor(interpreter, 0));

  /* go-tflite frees the tensor's parts itself, and lends it memory of Go's. */
  struct {
    int32_t count, offsets[3];
    char text[5];
  } packed = {2, {16, 18, 21}, {'a', 'b', 'c', 'd', 'e'}};
  PrintInt("dynamic", input->allocation_type == kTfLiteDynamic);
  free(input->data.raw);
  free(input->dims);
  input->dims = malloc(sizeof(TfLiteIntArray) + sizeof(int));
  input->dims->size = 1;
  input->dims->data[0] = 2;
  input->data.raw = (char*)&packed;
  input->bytes = 21;
  input->allocation_type = kTfLiteMmapRo;
  CHECK(TfLiteInterpreterInvoke(interpreter));
  PrintStrings("lent strings", TfLiteInterpreterGetOutputTensor(interpreter, 0));
  TfLiteInterpreterDelete(interpreter);
  TfLiteModelDelete(model);
}

int main(int argc, char** argv) {
  CHECK(argc != 3);
  printf("{");
  TfLiteModel* model = TfLiteModelCreateFromFile(argv[1]);
  UseXnnpack(model);
  UseOwnMemory(model);
  TfLiteModelDelete(model);
  UseStrings(argv[2]);
  return EndReport();
}
