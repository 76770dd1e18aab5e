#pragma once

// A TfLiteTensor's fields are the truth about it, since programs write to them.

#include <cstdint>
#include <span>
#include <vector>

#include "circlet/tensor.h"
#include "tensorflow/lite/c/common.h"

namespace circlet::tflite_c {

// To be freed by TfLiteTensorFree. It borrows the name and any constant values.
TfLiteTensor MakeTensor(const TensorInfo& info);

std::span<const int> Items(const TfLiteIntArray* array);  // Null has none.
TfLiteIntArray* MakeArray(std::span<const int> items);

std::vector<int64_t> ShapeOf(const TfLiteTensor& tensor);
bool HasShape(const TfLiteTensor& tensor, std::span<const int64_t> shape);
// Changes `dims` alone.
void SetShape(TfLiteTensor& tensor, std::span<const int64_t> shape);
// 0 for strings. Throws if the shape is not valid.
size_t NeededBytes(TfLiteType type, std::span<const int64_t> shape);

std::span<std::byte> ValuesOf(const TfLiteTensor& tensor);
// Points the tensor at memory that it does not own.
void Show(TfLiteTensor& tensor, std::span<const std::byte> values);
// Whether its data comes from malloc, and is its own to free.
bool OwnsData(const TfLiteTensor& tensor);
// For a tensor that owns its data.
void Reallocate(TfLiteTensor& tensor, size_t bytes);

}  // namespace circlet::tflite_c
