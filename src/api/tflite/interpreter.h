#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <vector>

#include "circlet/session.h"
#include "delegate.h"
#include "entry.h"
#include "reporter.h"
#include "resolver.h"
#include "tensorflow/lite/c/c_api_experimental.h"

struct TfLiteModel {
  circlet::Model model;
};

struct TfLiteInterpreterOptions {
  circlet::tflite_c::Reporter reporter;
  int threads = 1;
  bool cancellable = false;
  circlet::tflite_c::Resolver resolver;
  std::vector<const TfLiteDelegate*> delegates;
};

// The model is compiled by the first Allocate, which is where TFLite reports what it cannot run.
struct TfLiteInterpreter {
 public:
  using Entry = circlet::tflite_c::Entry;

  TfLiteInterpreter(const circlet::Model& model, const TfLiteInterpreterOptions& options);

  const circlet::Model& model() const { return model_; }
  const circlet::tflite_c::Reporter& reporter() const { return reporter_; }
  Entry& entry(int subgraph = 0) const { return entries_.at(subgraph); }

  // Null if there is no such tensor.
  TfLiteTensor* Tensor(Entry& entry, int index) const;
  TfLiteStatus Resize(Entry& entry, int input, const int* dims, int32_t rank);
  TfLiteStatus Allocate(Entry& entry);
  TfLiteStatus Invoke(Entry& entry);
  TfLiteStatus Apply(const TfLiteDelegate& delegate);
  TfLiteStatus Cancel() const;

 private:
  circlet::Session& SessionAt(const Entry& entry);

  circlet::Model model_;
  circlet::tflite_c::Reporter reporter_;
  bool cancellable_;
  circlet::tflite_c::CompileSettings settings_;
  mutable std::map<int, Entry> entries_;  // By subgraph. A const call may make a tensor's handle.
  mutable std::optional<circlet::Session> session_;
  const Entry* selected_ = nullptr;
  std::atomic<bool> has_session_ = false;  // For Cancel, on another thread.
};
