#include <algorithm>

#include "base/error.h"
#include "interpreter.h"

namespace {

using Alias = circlet::TensorInfo;
using Aliases = std::vector<const Alias*>;

Aliases ByName(const std::vector<Alias>& aliases) {
  Aliases sorted;
  sorted.reserve(aliases.size());
  for (const Alias& alias : aliases) sorted.push_back(&alias);
  std::sort(sorted.begin(), sorted.end(),
            [](const Alias* a, const Alias* b) { return a->name < b->name; });
  return sorted;
}

const char* NameAt(const Aliases& aliases, int32_t index) {
  return index >= 0 && index < std::ssize(aliases) ? aliases[index]->name.c_str() : nullptr;
}

int Named(const Aliases& aliases, const char* name) {
  for (const Alias* alias : aliases) {
    if (name != nullptr && alias->name == name) return alias->index;
  }
  return -1;
}

const circlet::Signature& FindSignature(const circlet::Model& model, const char* key) {
  for (const circlet::Signature& signature : model.signatures()) {
    if (key == nullptr || signature.key == key) return signature;
  }
  circlet::Fail(circlet::ErrorCode::kInvalidArgument, "there is no signature '{}'", key ? key : "");
}

}  // namespace

struct TfLiteSignatureRunner {
  TfLiteInterpreter& interpreter;
  TfLiteInterpreter::Entry& entry;
  Aliases inputs;
  Aliases outputs;
};

int32_t TfLiteInterpreterGetSignatureCount(const TfLiteInterpreter* interpreter) {
  return interpreter ? static_cast<int32_t>(interpreter->model().signatures().size()) : 0;
}

const char* TfLiteInterpreterGetSignatureKey(const TfLiteInterpreter* interpreter, int32_t index) {
  if (index < 0 || index >= TfLiteInterpreterGetSignatureCount(interpreter)) return nullptr;
  return interpreter->model().signatures()[index].key.c_str();
}

TfLiteSignatureRunner* TfLiteInterpreterGetSignatureRunner(const TfLiteInterpreter* interpreter,
                                                           const char* key) {
  if (interpreter == nullptr) return nullptr;
  TfLiteSignatureRunner* runner = nullptr;
  interpreter->reporter().Try([&] {
    const circlet::Signature& signature = FindSignature(interpreter->model(), key);
    runner = new TfLiteSignatureRunner{const_cast<TfLiteInterpreter&>(*interpreter),
                                       interpreter->entry(signature.subgraph),
                                       ByName(signature.inputs), ByName(signature.outputs)};
  });
  return runner;
}

void TfLiteSignatureRunnerDelete(TfLiteSignatureRunner* runner) { delete runner; }

TfLiteStatus TfLiteSignatureRunnerAllocateTensors(TfLiteSignatureRunner* runner) {
  return runner ? runner->interpreter.Allocate(runner->entry) : kTfLiteError;
}

TfLiteStatus TfLiteSignatureRunnerResizeInputTensor(TfLiteSignatureRunner* runner, const char* name,
                                                    const int* dims, int32_t rank) {
  if (runner == nullptr) return kTfLiteError;
  return runner->interpreter.Resize(runner->entry, Named(runner->inputs, name), dims, rank);
}

TfLiteStatus TfLiteSignatureRunnerInvoke(TfLiteSignatureRunner* runner) {
  return runner ? runner->interpreter.Invoke(runner->entry) : kTfLiteError;
}

TfLiteStatus TfLiteSignatureRunnerCancel(TfLiteSignatureRunner* runner) {
  return runner ? runner->interpreter.Cancel() : kTfLiteError;
}

size_t TfLiteSignatureRunnerGetInputCount(const TfLiteSignatureRunner* runner) {
  return runner ? runner->inputs.size() : 0;
}

size_t TfLiteSignatureRunnerGetOutputCount(const TfLiteSignatureRunner* runner) {
  return runner ? runner->outputs.size() : 0;
}

const char* TfLiteSignatureRunnerGetInputName(const TfLiteSignatureRunner* runner, int32_t index) {
  return runner ? NameAt(runner->inputs, index) : nullptr;
}

const char* TfLiteSignatureRunnerGetOutputName(const TfLiteSignatureRunner* runner, int32_t index) {
  return runner ? NameAt(runner->outputs, index) : nullptr;
}

TfLiteTensor* TfLiteSignatureRunnerGetInputTensor(TfLiteSignatureRunner* runner, const char* name) {
  return runner ? runner->interpreter.Tensor(runner->entry, Named(runner->inputs, name)) : nullptr;
}

const TfLiteTensor* TfLiteSignatureRunnerGetOutputTensor(const TfLiteSignatureRunner* runner,
                                                         const char* name) {
  return runner ? runner->interpreter.Tensor(runner->entry, Named(runner->outputs, name)) : nullptr;
}
