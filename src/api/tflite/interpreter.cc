#include "interpreter.h"

#include "api/cpp/internals.h"
#include "base/error.h"

using circlet::RequireArgument;
using circlet::TensorId;

TfLiteInterpreter::TfLiteInterpreter(const circlet::Model& model,
                                     const TfLiteInterpreterOptions& options)
    : model_(model), options_(options) {
  circlet::RequireSupported(!options.has_operators,
                            "TfLiteInterpreterOptionsAddOperator is not implemented");
  const std::vector<circlet::Subgraph>& subgraphs = graph().subgraphs;
  entries_.try_emplace(0, subgraphs[0], "");
  for (const circlet::SignatureDef& signature : graph().signatures) {
    entries_.try_emplace(signature.subgraph, subgraphs[signature.subgraph], signature.key);
  }
}

const circlet::Graph& TfLiteInterpreter::graph() const {
  return circlet::Internals::GraphOf(model_);
}

TfLiteTensor* TfLiteInterpreter::Tensor(Entry& entry, TensorId id) const {
  if (id < 0 || id >= std::ssize(entry.subgraph().tensors)) return nullptr;
  TfLiteTensor* tensor = nullptr;
  reporter().Try([&] { tensor = &entry.Handle(id); });
  return tensor;
}

circlet::Session& TfLiteInterpreter::SessionAt(const Entry& entry) {
  if (!session_) {
    session_.emplace(circlet::CompiledModel(model_, {.threads = options_.threads}));
    has_session_ = true;
  }
  session_->SelectSignature(entry.signature());
  return *session_;
}

TfLiteStatus TfLiteInterpreter::Resize(Entry& entry, TensorId input, const int* dims,
                                       int32_t rank) {
  const TfLiteStatus status = reporter().Try([&] {
    RequireArgument(input != circlet::kAbsent, "there is no such input");
    RequireArgument(rank == 0 || (rank > 0 && dims != nullptr), "there are no dimensions");
    entry.Resize(input, {dims, static_cast<size_t>(rank)});
  });
  return status == kTfLiteOk ? kTfLiteOk : kTfLiteError;
}

TfLiteStatus TfLiteInterpreter::Allocate(Entry& entry) {
  return reporter().Try([&] { entry.Allocate(SessionAt(entry)); });
}

TfLiteStatus TfLiteInterpreter::Invoke(Entry& entry) {
  return reporter().Try([&] {
    entry.RequireAllocated();
    entry.Invoke(SessionAt(entry));
  });
}

TfLiteStatus TfLiteInterpreter::Cancel() const {
  if (!options_.cancellable) return kTfLiteError;
  if (has_session_) session_->Cancel();
  return kTfLiteOk;
}
