#include "tensor.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>

#include "base/error.h"
#include "graph/tensor_type.h"
#include "tensorflow/lite/c/c_api.h"
#include "types.h"

namespace circlet::tflite_c {
namespace {

template <typename T>
T* Allocated(T* pointer) {
  if (pointer == nullptr) throw std::bad_alloc();
  return pointer;
}

template <typename Array, typename T>
Array* Filled(Array* array, std::span<const T> items) {
  std::copy(items.begin(), items.end(), Allocated(array)->data);
  return array;
}

TfLiteIntArray* MakeDims(std::span<const int64_t> shape) {
  return Filled(TfLiteIntArrayCreate(static_cast<int>(shape.size())), shape);
}

TfLiteQuantization MakeQuantization(const TensorInfo& info) {
  auto* affine = static_cast<TfLiteAffineQuantization*>(
      Allocated(std::malloc(sizeof(TfLiteAffineQuantization))));
  *affine = {
      Filled(TfLiteFloatArrayCreate(static_cast<int>(info.scales.size())), std::span(info.scales)),
      MakeArray(info.zero_points), info.quantized_dimension};
  return {kTfLiteAffineQuantization, affine};
}

TfLiteStatus Copy(const TfLiteTensor& tensor, void* to, const void* from, size_t size) {
  if (size != tensor.bytes) return kTfLiteError;
  if (size == 0) return kTfLiteOk;
  if (to == nullptr || from == nullptr) return kTfLiteError;
  std::memmove(to, from, size);
  return kTfLiteOk;
}

}  // namespace

TfLiteTensor MakeTensor(const TensorInfo& info) {
  TfLiteTensor tensor{.type = static_cast<TfLiteType>(TypeCode(info.type)),
                      .dims = MakeDims(info.shape),
                      .allocation_type = kTfLiteArenaRw,
                      .name = info.name.c_str(),
                      .buffer_handle = kTfLiteNullBufferHandle,
                      .is_variable = info.is_variable};
  const bool varies = info.shape_signature != info.shape;
  tensor.dims_signature = MakeDims(varies ? info.shape_signature : std::span<const int64_t>());
  if (info.data.data() != nullptr) {
    tensor.allocation_type = kTfLiteMmapRo;
    Show(tensor, info.data);
  } else if (info.type == DataType::kString) {
    tensor.allocation_type = kTfLiteDynamic;
  } else {
    if (info.is_variable) tensor.allocation_type = kTfLiteArenaRwPersistent;
    tensor.bytes = NeededBytes(tensor.type, info.shape);
  }
  if (info.scales.size() == 1 && info.zero_points.size() == 1) {
    tensor.params = {info.scales[0], info.zero_points[0]};
  }
  if (!info.scales.empty()) tensor.quantization = MakeQuantization(info);
  return tensor;
}

std::span<const int> Items(const TfLiteIntArray* array) {
  if (array == nullptr || array->size <= 0) return {};
  return {reinterpret_cast<const int*>(array) + 1, static_cast<size_t>(array->size)};
}

TfLiteIntArray* MakeArray(std::span<const int> items) {
  return Filled(TfLiteIntArrayCreate(static_cast<int>(items.size())), items);
}

std::vector<int64_t> ShapeOf(const TfLiteTensor& tensor) {
  const std::span<const int> dims = Items(tensor.dims);
  return {dims.begin(), dims.end()};
}

bool HasShape(const TfLiteTensor& tensor, std::span<const int64_t> shape) {
  return std::ranges::equal(Items(tensor.dims), shape);
}

void SetShape(TfLiteTensor& tensor, std::span<const int64_t> shape) {
  if (tensor.dims != nullptr && Items(tensor.dims).size() == shape.size()) {
    Filled(tensor.dims, shape);  // Programs keep `dims` across runs.
    return;
  }
  TfLiteIntArray* dims = MakeDims(shape);
  TfLiteIntArrayFree(tensor.dims);
  tensor.dims = dims;
}

size_t NeededBytes(TfLiteType type, std::span<const int64_t> shape) {
  const TypeEntry* entry = FindType(type);
  const int64_t elements = Shape(shape).elements();
  return entry == nullptr || type == kTfLiteString ? 0 : ByteSize(entry->dtype, elements);
}

std::span<std::byte> ValuesOf(const TfLiteTensor& tensor) {
  return {static_cast<std::byte*>(tensor.data.data), tensor.data.data ? tensor.bytes : 0};
}

void Show(TfLiteTensor& tensor, std::span<const std::byte> values) {
  tensor.data.data = const_cast<std::byte*>(values.data());
  tensor.bytes = values.size();
}

bool OwnsData(const TfLiteTensor& tensor) {
  return tensor.allocation_type == kTfLiteDynamic || tensor.allocation_type == kTfLitePersistentRo;
}

void Reallocate(TfLiteTensor& tensor, size_t bytes) {
  if (TfLiteTensorRealloc(bytes, &tensor) != kTfLiteOk) throw std::bad_alloc();
}

}  // namespace circlet::tflite_c

using circlet::tflite_c::Copy;
using circlet::tflite_c::Items;

TfLiteType TfLiteTensorType(const TfLiteTensor* tensor) {
  return tensor ? tensor->type : kTfLiteNoType;
}

int32_t TfLiteTensorNumDims(const TfLiteTensor* tensor) {
  return tensor && tensor->dims ? tensor->dims->size : -1;
}

int32_t TfLiteTensorDim(const TfLiteTensor* tensor, int32_t dim_index) {
  if (dim_index < 0 || dim_index >= TfLiteTensorNumDims(tensor)) return -1;
  return Items(tensor->dims)[dim_index];
}

size_t TfLiteTensorByteSize(const TfLiteTensor* tensor) { return tensor ? tensor->bytes : 0; }

void* TfLiteTensorData(const TfLiteTensor* tensor) { return tensor ? tensor->data.data : nullptr; }

const char* TfLiteTensorName(const TfLiteTensor* tensor) { return tensor ? tensor->name : nullptr; }

TfLiteQuantizationParams TfLiteTensorQuantizationParams(const TfLiteTensor* tensor) {
  return tensor ? tensor->params : TfLiteQuantizationParams{};
}

TfLiteStatus TfLiteTensorCopyFromBuffer(TfLiteTensor* tensor, const void* input_data,
                                        size_t input_data_size) {
  if (tensor == nullptr || tensor->allocation_type == kTfLiteMmapRo) return kTfLiteError;
  return Copy(*tensor, tensor->data.data, input_data, input_data_size);
}

TfLiteStatus TfLiteTensorCopyToBuffer(const TfLiteTensor* output_tensor, void* output_data,
                                      size_t output_data_size) {
  if (output_tensor == nullptr) return kTfLiteError;
  return Copy(*output_tensor, output_data, output_tensor->data.data, output_data_size);
}
