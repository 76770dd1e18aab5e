#pragma once

// An opaque type is the plain structure under another name.

#include "tensorflow/lite/c/common.h"

namespace circlet::tflite_c {

inline TfLiteTensor* Plain(const TfLiteOpaqueTensor* tensor) {
  return reinterpret_cast<TfLiteTensor*>(const_cast<TfLiteOpaqueTensor*>(tensor));
}
inline TfLiteNode* Plain(const TfLiteOpaqueNode* node) {
  return reinterpret_cast<TfLiteNode*>(const_cast<TfLiteOpaqueNode*>(node));
}
inline TfLiteContext* Plain(const TfLiteOpaqueContext* context) {
  return reinterpret_cast<TfLiteContext*>(const_cast<TfLiteOpaqueContext*>(context));
}

inline TfLiteOpaqueTensor* Opaque(TfLiteTensor* tensor) {
  return reinterpret_cast<TfLiteOpaqueTensor*>(tensor);
}
inline TfLiteOpaqueNode* Opaque(TfLiteNode* node) {
  return reinterpret_cast<TfLiteOpaqueNode*>(node);
}
inline TfLiteOpaqueContext* Opaque(TfLiteContext* context) {
  return reinterpret_cast<TfLiteOpaqueContext*>(context);
}

}  // namespace circlet::tflite_c
