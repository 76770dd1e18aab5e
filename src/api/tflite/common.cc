// The functions of common.h, which know nothing of interpreters.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "tensor.h"
#include "tensorflow/lite/c/c_api.h"
#include "types.h"

namespace {

using circlet::tflite_c::Items;
using circlet::tflite_c::OwnsData;

// Both kinds of array are a 4-byte length and 4-byte items.
size_t ArrayBytes(int size) { return sizeof(int) * (size_t{1} + std::max(size, 0)); }

template <typename Array>
Array* CreateArray(int size) {
  auto* array = size < 0 ? nullptr : static_cast<Array*>(std::malloc(ArrayBytes(size)));
  if (array != nullptr) array->size = size;
  return array;
}

template <typename Array>
Array* CopyArray(const Array* source) {
  Array* copy = source ? CreateArray<Array>(source->size) : nullptr;
  if (copy != nullptr) std::memcpy(copy, source, ArrayBytes(source->size));
  return copy;
}

struct AllocationTraits {
  TfLiteAllocationStrategy strategy;
  TfLiteRunStability address;
  TfLiteRunStability data;
  TfLiteRunStep data_known;
  TfLiteRunStep shape_known;
};

AllocationTraits TraitsOf(const TfLiteTensor* tensor) {
  constexpr auto kUnstable = kTfLiteRunStabilityUnstable;
  constexpr auto kOneRun = kTfLiteRunStabilitySingleRun;
  constexpr auto kLasting = kTfLiteRunStabilityAcrossRuns;
  constexpr auto kInit = kTfLiteRunStepInit;
  constexpr auto kPrepare = kTfLiteRunStepPrepare;
  constexpr auto kEval = kTfLiteRunStepEval;
  switch (tensor ? tensor->allocation_type : kTfLiteCustom) {
    case kTfLiteMemNone:
      return {kTfLiteAllocationStrategyNone, kLasting, kLasting, kInit, kInit};
    case kTfLiteMmapRo:
      return {kTfLiteAllocationStrategyMMap, kLasting, kLasting, kInit, kInit};
    case kTfLiteArenaRw:
      return {kTfLiteAllocationStrategyArena, kUnstable, kOneRun, kEval, kPrepare};
    case kTfLiteArenaRwPersistent:
      return {kTfLiteAllocationStrategyArena, kUnstable, kLasting, kEval, kPrepare};
    case kTfLiteDynamic:
      return {kTfLiteAllocationStrategyMalloc, kOneRun, kOneRun, kEval, kEval};
    case kTfLitePersistentRo:
      return {kTfLiteAllocationStrategyMalloc, kOneRun, kOneRun, kPrepare, kPrepare};
    case kTfLiteVariantObject:
      return {kTfLiteAllocationStrategyNew, kLasting, kOneRun, kEval, kEval};
    default:
      return {};  // All unknown.
  }
}

}  // namespace

size_t TfLiteIntArrayGetSizeInBytes(int size) { return ArrayBytes(size); }
TfLiteIntArray* TfLiteIntArrayCreate(int size) { return CreateArray<TfLiteIntArray>(size); }
TfLiteIntArray* TfLiteIntArrayCopy(const TfLiteIntArray* source) { return CopyArray(source); }
void TfLiteIntArrayFree(TfLiteIntArray* array) { std::free(array); }

int TfLiteIntArrayEqual(const TfLiteIntArray* a, const TfLiteIntArray* b) {
  return a && b ? std::ranges::equal(Items(a), Items(b)) : a == b;
}

int TfLiteIntArrayEqualsArray(const TfLiteIntArray* a, int b_size, const int b_data[]) {
  const std::span<const int> items = Items(a);
  return std::ssize(items) == b_size && std::equal(items.begin(), items.end(), b_data);
}

int TfLiteFloatArrayGetSizeInBytes(int size) { return static_cast<int>(ArrayBytes(size)); }
TfLiteFloatArray* TfLiteFloatArrayCreate(int size) { return CreateArray<TfLiteFloatArray>(size); }
TfLiteFloatArray* TfLiteFloatArrayCopy(const TfLiteFloatArray* source) { return CopyArray(source); }
void TfLiteFloatArrayFree(TfLiteFloatArray* array) { std::free(array); }

const char* TfLiteTypeGetName(TfLiteType type) {
  if (type == kTfLiteNoType) return "NOTYPE";
  const auto* entry = circlet::tflite_c::FindType(type);
  return entry ? entry->name : "Unknown type";
}

void TfLiteQuantizationFree(TfLiteQuantization* quantization) {
  if (quantization == nullptr) return;
  auto* affine = static_cast<TfLiteAffineQuantization*>(quantization->params);
  if (quantization->type == kTfLiteAffineQuantization && affine != nullptr) {
    std::free(affine->scale);
    std::free(affine->zero_point);
    std::free(affine);
  }
  *quantization = {};
}

void TfLiteSparsityFree(TfLiteSparsity* sparsity) {
  if (sparsity == nullptr) return;
  for (int i = 0; sparsity->dim_metadata != nullptr && i < sparsity->dim_metadata_size; ++i) {
    const TfLiteDimensionMetadata& dimension = sparsity->dim_metadata[i];
    if (dimension.format != kTfLiteDimSparseCSR) continue;
    std::free(dimension.array_segments);
    std::free(dimension.array_indices);
  }
  std::free(sparsity->dim_metadata);
  std::free(sparsity->block_map);
  std::free(sparsity->traversal_order);
  std::free(sparsity);
}

void TfLiteTensorDataFree(TfLiteTensor* tensor) {
  if (tensor == nullptr) return;
  if (OwnsData(*tensor)) std::free(tensor->data.data);
  tensor->data.data = nullptr;
}

void TfLiteTensorFree(TfLiteTensor* tensor) {
  if (tensor == nullptr) return;
  TfLiteTensorDataFree(tensor);
  TfLiteQuantizationFree(&tensor->quantization);
  TfLiteSparsityFree(std::exchange(tensor->sparsity, nullptr));
  std::free(std::exchange(tensor->dims, nullptr));
  std::free(const_cast<TfLiteIntArray*>(std::exchange(tensor->dims_signature, nullptr)));
}

void TfLiteTensorReset(TfLiteType type, const char* name, TfLiteIntArray* dims,
                       TfLiteQuantizationParams quantization, char* buffer, size_t size,
                       TfLiteAllocationType allocation_type, const void* allocation,
                       bool is_variable, TfLiteTensor* tensor) {
  if (tensor == nullptr) return;
  TfLiteTensorFree(tensor);
  *tensor = {type,
             {buffer},
             dims,
             quantization,
             allocation_type,
             size,
             allocation,
             name,
             tensor->delegate,
             tensor->buffer_handle,
             tensor->data_is_stale,
             is_variable};
}

TfLiteStatus TfLiteTensorCopy(const TfLiteTensor* source, TfLiteTensor* destination) {
  if (source == nullptr || destination == nullptr || source == destination) return kTfLiteOk;
  if (TfLiteTensorCopyFromBuffer(destination, source->data.data, source->bytes) != kTfLiteOk) {
    return kTfLiteError;
  }
  destination->type = source->type;
  std::free(std::exchange(destination->dims, CopyArray(source->dims)));
  return kTfLiteOk;
}

TfLiteStatus TfLiteTensorRealloc(size_t bytes, TfLiteTensor* tensor) {
  if (tensor == nullptr) return kTfLiteError;
  if (!OwnsData(*tensor)) return kTfLiteOk;
  if (tensor->data.data == nullptr || bytes > tensor->bytes) {
    void* data = std::realloc(tensor->data.data, std::max<size_t>(bytes, 1));
    if (data == nullptr) return kTfLiteError;
    tensor->data.data = data;
  }
  tensor->bytes = bytes;
  return kTfLiteOk;
}

// Keeping the data is right in either case.
TfLiteStatus TfLiteTensorResizeMaybeCopy(size_t bytes, TfLiteTensor* tensor, bool) {
  return TfLiteTensorRealloc(bytes, tensor);
}

const TfLiteIntArray* TfLiteTensorGetDimsSignature(const TfLiteTensor* tensor) {
  if (tensor == nullptr) return nullptr;
  return Items(tensor->dims_signature).empty() ? tensor->dims : tensor->dims_signature;
}

TfLiteAllocationStrategy TfLiteTensorGetAllocationStrategy(const TfLiteTensor* tensor) {
  return TraitsOf(tensor).strategy;
}

TfLiteRunStability TfLiteTensorGetBufferAddressStability(const TfLiteTensor* tensor) {
  return TraitsOf(tensor).address;
}

TfLiteRunStability TfLiteTensorGetDataStability(const TfLiteTensor* tensor) {
  return TraitsOf(tensor).data;
}

TfLiteRunStep TfLiteTensorGetDataKnownStep(const TfLiteTensor* tensor) {
  return TraitsOf(tensor).data_known;
}

TfLiteRunStep TfLiteTensorGetShapeKnownStep(const TfLiteTensor* tensor) {
  return TraitsOf(tensor).shape_known;
}

void* TfLiteKernelInitFailed() { return reinterpret_cast<void*>(intptr_t{-1}); }

TfLiteDelegate TfLiteDelegateCreate() { return {}; }
