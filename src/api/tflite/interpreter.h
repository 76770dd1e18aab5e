#pragma once

#include <atomic>
#include <map>
#include <optional>

#include "circlet/session.h"
#include "entry.h"
#include "reporter.h"
#include "tensorflow/lite/c/c_api_experimental.h"

struct TfLiteModel {
  circlet::Model model;
};

struct TfLiteInterpreterOptions {
  circlet::tflite_c::Reporter reporter;
  int threads = 1;
  bool cancellable = false;
  bool has_operators = false;
};

// The model is compiled by the first Allocate, which is where TFLite reports what it cannot run.
struct TfLiteInterpreter {
 public:
  using Entry = circlet::tflite_c::Entry;

  TfLiteInterpreter(const circlet::Model& model, const TfLiteInterpreterOptions& options);

  const circlet::Graph& graph() const;
  const circlet::tflite_c::Reporter& reporter() const { return options_.reporter; }
  Entry& entry(int subgraph = 0) const { return entries_.at(subgraph); }

  // Null if there is no such tensor.
  TfLiteTensor* Tensor(Entry& entry, circlet::TensorId id) const;
  TfLiteStatus Resize(Entry& entry, circlet::TensorId input, const int* dims, int32_t rank);
  TfLiteStatus Allocate(Entry& entry);
  TfLiteStatus Invoke(Entry& entry);
  TfLiteStatus Cancel() const;

 private:
  circlet::Session& SessionAt(const Entry& entry);

  circlet::Model model_;
  TfLiteInterpreterOptions options_;
  mutable std::map<int, Entry> entries_;  // By subgraph. A const call may make a tensor's handle.
  mutable std::optional<circlet::Session> session_;
  std::atomic<bool> has_session_ = false;  // For Cancel, on another thread.
};
