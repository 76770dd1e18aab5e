#include "interpreter.h"

#include "base/error.h"

using circlet::RequireArgument;

TfLiteInterpreter::TfLiteInterpreter(const circlet::Model& model,
                                     const TfLiteInterpreterOptions& options)
    : model_(model), reporter_(options.reporter), cancellable_(options.cancellable) {
  settings_.options.threads = options.threads;
  for (const TfLiteDelegate* delegate : options.delegates) settings_.Apply(*delegate);
  settings_.options.custom_ops = options.resolver.KernelsFor({model, reporter_, options.threads});
  entries_.try_emplace(0, model.subgraph(0), "");
  for (const circlet::Signature& signature : model.signatures()) {
    entries_.try_emplace(signature.subgraph, model.subgraph(signature.subgraph), signature.key);
  }
}

TfLiteTensor* TfLiteInterpreter::Tensor(Entry& entry, int index) const {
  if (index < 0 || index >= std::ssize(entry.subgraph().tensors)) return nullptr;
  TfLiteTensor* tensor = nullptr;
  reporter().Try([&] { tensor = &entry.Tensor(index); });
  return tensor;
}

circlet::Session& TfLiteInterpreter::SessionAt(const Entry& entry) {
  if (!session_) {
    session_.emplace(settings_.Compile(model_));
    has_session_ = true;
  }
  if (selected_ != &entry) session_->SelectSignature(entry.signature());
  selected_ = &entry;
  return *session_;
}

TfLiteStatus TfLiteInterpreter::Resize(Entry& entry, int input, const int* dims, int32_t rank) {
  const TfLiteStatus status = reporter().Try([&] {
    RequireArgument(input >= 0, "there is no such input");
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

// A model that is already compiled is compiled again, and its inputs keep their values.
TfLiteStatus TfLiteInterpreter::Apply(const TfLiteDelegate& delegate) {
  bool changed = false;
  const TfLiteStatus status = reporter().Try([&] {
    circlet::tflite_c::CompileSettings settings = settings_;
    changed = settings.Apply(delegate);
    for (const auto& [subgraph, entry] : entries_) {
      RequireArgument(!changed || !entry.has_run(), "a delegate must come before the first Invoke");
    }
    settings_ = std::move(settings);
  });
  if (status != kTfLiteOk) return kTfLiteDelegateError;
  if (!changed || !session_) return kTfLiteOk;
  return reporter().Try([&] {
    std::vector<Entry*> allocated;
    for (auto& [subgraph, entry] : entries_) {
      if (entry.allocated()) allocated.push_back(&entry);
      entry.LeaveSession();
    }
    has_session_ = false;
    session_.reset();
    selected_ = nullptr;
    for (Entry* entry : allocated) entry->Allocate(SessionAt(*entry));
  });
}

TfLiteStatus TfLiteInterpreter::Cancel() const {
  if (!cancellable_) return kTfLiteError;
  if (has_session_) session_->Cancel();
  return kTfLiteOk;
}
