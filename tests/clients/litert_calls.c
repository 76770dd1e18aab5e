/* Runs a model through LiteRT's C API, and prints what it sees as JSON.
 * Usage: litert_calls MODEL, whose one input is float32 [-1, 64] */

#include <litert/c/litert_compiled_model.h>
#include <litert/c/litert_environment.h>
#include <litert/c/litert_model.h>
#include <litert/c/litert_opaque_options.h>
#include <litert/c/litert_options.h>
#include <litert/c/litert_tensor_buffer.h>
#include <litert/c/litert_tensor_buffer_requirements.h>

#include "report.h"

static LiteRtEnvironment environment;

static LiteRtRankedTensorType DescribeInput(LiteRtModel model) {
  LiteRtParamIndex count = 0;
  LiteRtSignature signature;
  LiteRtTensor tensor;
  const char* text;
  CHECK(LiteRtGetNumModelSignatures(model, &count));
  PrintInt("signatures", count);
  PrintInt("absent signature", LiteRtGetModelSignature(model, count, &signature));
  CHECK(LiteRtGetModelSignature(model, 0, &signature));
  CHECK(LiteRtGetSignatureKey(signature, &text));
  PrintText("key", text);
  CHECK(LiteRtGetSignatureOutputName(signature, 0, &text));
  PrintText("output", text);
  PrintInt("absent input", LiteRtGetSignatureInputTensor(signature, "absent", &tensor));
  CHECK(LiteRtGetSignatureInputName(signature, 0, &text));
  CHECK(LiteRtGetSignatureInputTensor(signature, text, &tensor));
  CHECK(LiteRtGetTensorName(tensor, &text));
  PrintText("tensor", text);
  LiteRtQuantizationPerTensor quantization;
  PrintInt("not quantized", LiteRtGetPerTensorQuantization(tensor, &quantization));
  LiteRtRankedTensorType type;
  CHECK(LiteRtGetRankedTensorType(tensor, &type));
  PrintInt("type", type.element_type);
  PrintInt("first size", type.layout.dimensions[0]);
  return type;
}

static void KeepPayload(void* payload) { (void)payload; }

static LiteRtCompiledModel Compile(LiteRtModel model) {
  static char settings[] = "num_threads = 2\n";
  LiteRtOptions options;
  LiteRtOpaqueOptions cpu;
  LiteRtCompiledModel compiled;
  CHECK(LiteRtCreateOptions(&options));
  PrintInt("no accelerator", LiteRtCreateCompiledModel(environment, model, options, &compiled));
  CHECK(LiteRtSetOptionsHardwareAccelerators(options, kLiteRtHwAcceleratorCpu));
  CHECK(LiteRtCreateOpaqueOptions("xnnpack", settings, KeepPayload, &cpu));
  CHECK(LiteRtAddOpaqueOptions(options, cpu));
  CHECK(LiteRtCreateCompiledModel(environment, model, options, &compiled));
  LiteRtDestroyOptions(options);
  return compiled;
}

static void Run(const char* key, LiteRtCompiledModel compiled, LiteRtRankedTensorType type) {
  LiteRtTensorBufferRequirements needs;
  LiteRtTensorBuffer input, output;
  CHECK(LiteRtGetCompiledModelInputTensorLayout(compiled, 0, 0, &type.layout));
  CHECK(LiteRtGetCompiledModelInputBufferRequirements(compiled, 0, 0, &needs));
  CHECK(LiteRtCreateManagedTensorBufferFromRequirements(environment, &type, needs, &input));
  static _Alignas(64) float results[8 * 64];
  CHECK(LiteRtGetCompiledModelOutputTensorLayouts(compiled, 0, 1, &type.layout, true));
  CHECK(LiteRtCreateTensorBufferFromHostMemory(&type, results, sizeof(results), NULL, &output));

  void* values;
  size_t bytes;
  CHECK(LiteRtGetTensorBufferPackedSize(input, &bytes));
  CHECK(LiteRtLockTensorBuffer(input, &values, kLiteRtTensorBufferLockModeWrite));
  Ramp(values, bytes);
  CHECK(LiteRtUnlockTensorBuffer(input));
  PrintInt("too few buffers", LiteRtRunCompiledModel(compiled, 0, 0, &input, 1, &output));
  CHECK(LiteRtRunCompiledModel(compiled, 0, 1, &input, 1, &output));
  CHECK(LiteRtGetTensorBufferPackedSize(output, &bytes));
  PrintFloats(key, results, bytes);
  LiteRtDestroyTensorBuffer(input);
  LiteRtDestroyTensorBuffer(output);
}

int main(int argc, char** argv) {
  CHECK(argc != 2);
  printf("{");
  LiteRtModel model;
  CHECK(LiteRtCreateEnvironment(0, NULL, &environment));
  PrintInt("absent file", LiteRtCreateModelFromFile(environment, "absent.tflite", &model));
  CHECK(LiteRtCreateModelFromFile(environment, argv[1], &model));
  const LiteRtRankedTensorType type = DescribeInput(model);
  LiteRtCompiledModel compiled = Compile(model);
  Run("declared", compiled, type);
  const int wider[] = {8, 65}, shorter[] = {3, 64};
  PrintInt("strict", LiteRtCompiledModelResizeInputTensor(compiled, 0, 0, wider, 2));
  CHECK(LiteRtCompiledModelResizeInputTensor(compiled, 0, 0, shorter, 2));
  Run("resized", compiled, type);
  LiteRtDestroyCompiledModel(compiled);
  LiteRtDestroyModel(model);
  LiteRtDestroyEnvironment(environment);
  return EndReport();
}
