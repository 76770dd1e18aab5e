#pragma once

#include <functional>

#include "tensorflow/lite/c/c_api.h"
#include "tensorflow/lite/c/common.h"

namespace circlet::tflite_c {

// A kernel of the program's, in whichever of TFLite's forms it came. Any may be empty.
struct Callbacks {
  std::function<void*(TfLiteContext*, const char*, size_t)> init;
  std::function<void(TfLiteContext*, void*)> free;
  std::function<TfLiteStatus(TfLiteContext*, TfLiteNode*)> prepare;
  std::function<TfLiteStatus(TfLiteContext*, TfLiteNode*)> invoke;
};

// Both are empty for null.
Callbacks CallbacksOf(const TfLiteRegistration* registration);
Callbacks CallbacksOf(const TfLiteOperator* op);

}  // namespace circlet::tflite_c
