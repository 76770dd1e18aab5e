#pragma once

#include <memory>

#include "circlet/compiled_model.h"
#include "tensorflow/lite/c/common.h"

namespace circlet::tflite_c {

class SharedModels;

// How an interpreter compiles its model.
struct CompileSettings {
  // Throws kUnsupported for a delegate that is not XNNPACK's. Says whether anything changed.
  bool Apply(const TfLiteDelegate& delegate);
  CompiledModel Compile(const Model& model) const;

  CompileOptions options;
  std::shared_ptr<SharedModels> shared;  // Or null.
};

}  // namespace circlet::tflite_c
