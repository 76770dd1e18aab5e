/* Runs a model of two custom operators, one in each of TFLite's forms, and prints JSON.
 * Usage: custom_operator MODEL */

#include <string.h>
#include <tensorflow/lite/c/c_api_experimental.h>
#include <tensorflow/lite/c/c_api_opaque.h>

#include "report.h"

/* "Repeat" lists its input as many times as its option says, plus the number of earlier runs. */
typedef struct {
  int times;
  int runs;
  int count; /* Of the input's values, as `prepare` found it. */
  int scratch;
} Repeat;

static int live_states = 0;

static void* RepeatInit(TfLiteContext* context, const char* options, size_t length) {
  Repeat* state = calloc(1, sizeof(Repeat));
  state->times = length == 1 ? options[0] : 0;
  context->AddTensors(context, 1, &state->scratch);
  ++live_states;
  return state;
}

static void RepeatFree(TfLiteContext* context, void* state) {
  (void)context;
  free(state);
  --live_states;
}

static TfLiteStatus RepeatPrepare(TfLiteContext* context, TfLiteNode* node) {
  Repeat* state = node->user_data;
  const TfLiteTensor* input = &context->tensors[node->inputs->data[0]];
  TF_LITE_ENSURE_EQ(context, input->dims->size, 1);
  state->count = input->dims->data[0];
  TfLiteIntArrayFree(node->temporaries);
  node->temporaries = TfLiteIntArrayCreate(1);
  node->temporaries->data[0] = state->scratch;
  TfLiteTensor* scratch = &context->tensors[state->scratch];
  scratch->type = kTfLiteFloat32;
  scratch->allocation_type = kTfLiteArenaRw;
  TF_LITE_ENSURE_STATUS(context->ResizeTensor(context, scratch, TfLiteIntArrayCopy(input->dims)));
  TfLiteIntArray* dims = TfLiteIntArrayCreate(1);
  dims->data[0] = state->count * state->times;
  return context->ResizeTensor(context, &context->tensors[node->outputs->data[0]], dims);
}

static TfLiteStatus RepeatInvoke(TfLiteContext* context, TfLiteNode* node) {
  Repeat* state = node->user_data;
  const float* input = context->tensors[node->inputs->data[0]].data.f;
  float* scratch = context->tensors[node->temporaries->data[0]].data.f;
  float* output = context->tensors[node->outputs->data[0]].data.f;
  for (int i = 0; i < state->count; ++i) scratch[i] = input[i] + (float)state->runs;
  for (int i = 0; i < state->count * state->times; ++i) output[i] = scratch[i % state->count];
  ++state->runs;
  return kTfLiteOk;
}

/* "Above" keeps the values that exceed a limit, so only a run tells its output's size. */
static TfLiteStatus AbovePrepare(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) {
  TfLiteOpaqueTensorSetAllocationTypeToDynamic(TfLiteOpaqueNodeGetOutput(context, node, 0));
  return kTfLiteOk;
}

static const float limit = -2;

static TfLiteStatus AboveInvoke(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) {
  const TfLiteOpaqueTensor* input = TfLiteOpaqueNodeGetInput(context, node, 0);
  const float* values = TfLiteOpaqueTensorData(input);
  float kept[64];
  TfLiteIntArray* dims = TfLiteIntArrayCreate(1);
  int count = 0;
  for (int i = 0; i < TfLiteOpaqueTensorDim(input, 0); ++i) {
    if (values[i] > limit) kept[count++] = values[i];
  }
  dims->data[0] = count;
  TfLiteOpaqueTensor* output = TfLiteOpaqueNodeGetOutput(context, node, 0);
  TF_LITE_ENSURE_STATUS(TfLiteOpaqueContextResizeTensor(context, output, dims));
  return TfLiteOpaqueTensorCopyFromBuffer(output, kept, count * sizeof(float));
}

static void Run(const char* key, TfLiteInterpreter* interpreter, int count) {
  CHECK(TfLiteInterpreterResizeInputTensor(interpreter, 0, &count, 1));
  CHECK(TfLiteInterpreterAllocateTensors(interpreter));
  TfLiteTensor* input = TfLiteInterpreterGetInputTensor(interpreter, 0);
  Ramp(input->data.f, input->bytes);
  CHECK(TfLiteInterpreterInvoke(interpreter));
  const TfLiteTensor* output = TfLiteInterpreterGetOutputTensor(interpreter, 0);
  PrintFloats(key, output->data.f, output->bytes);
}

int main(int argc, char** argv) {
  CHECK(argc != 2);
  printf("{");
  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  const TfLiteRegistration repeat = {
      .init = RepeatInit, .free = RepeatFree, .prepare = RepeatPrepare, .invoke = RepeatInvoke};
  TfLiteInterpreterOptionsAddCustomOp(options, "Repeat", &repeat, 1, 1);
  /* Releases before 2.18 take no user data, and so do not read the last argument. */
  TfLiteOperator* above = TfLiteOperatorCreate(kTfLiteBuiltinCustom, "Above", 1, NULL);
  TfLiteOperatorSetPrepare(above, AbovePrepare);
  TfLiteOperatorSetInvoke(above, AboveInvoke);
  TfLiteInterpreterOptionsAddOperator(options, above);

  TfLiteModel* model = TfLiteModelCreateFromFile(argv[1]);
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, options);
  Run("first", interpreter, 3);
  Run("longer", interpreter, 5);
  Run("as at first", interpreter, 3);
  PrintInt("live states", live_states);
  const int matrix[] = {2, 2};
  CHECK(TfLiteInterpreterResizeInputTensor(interpreter, 0, matrix, 2));
  PrintInt("refused by prepare", TfLiteInterpreterAllocateTensors(interpreter));
  Run("after the refusal", interpreter, 2);
  TfLiteInterpreterDelete(interpreter);
  PrintInt("states left", live_states);
  TfLiteModelDelete(model);
  TfLiteInterpreterOptionsDelete(options);
  TfLiteOperatorDelete(above);
  return EndReport();
}
