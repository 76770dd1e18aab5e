#include "tensor.h"

#include <algorithm>
#include <cstring>

#include "tensorflow/lite/c/c_api.h"

namespace circlet::tflite_c {
namespace {

struct TypeEntry {
  DataType dtype;
  const char* name;
};

// By TfLiteType, from 1.
constexpr TypeEntry kTypes[] = {
    {DataType::kFloat32, "FLOAT32"},   {DataType::kInt32, "INT32"},
    {DataType::kUint8, "UINT8"},       {DataType::kInt64, "INT64"},
    {DataType::kString, "STRING"},     {DataType::kBool, "BOOL"},
    {DataType::kInt16, "INT16"},       {DataType::kComplex64, "COMPLEX64"},
    {DataType::kInt8, "INT8"},         {DataType::kFloat16, "FLOAT16"},
    {DataType::kFloat64, "FLOAT64"},   {DataType::kComplex128, "COMPLEX128"},
    {DataType::kUint64, "UINT64"},     {DataType::kResource, "RESOURCE"},
    {DataType::kOpaque, "VARIANT"},    {DataType::kUint32, "UINT32"},
    {DataType::kUint16, "UINT16"},     {DataType::kInt4, "INT4"},
    {DataType::kBFloat16, "BFLOAT16"}, {DataType::kInt2, "INT2"},
    {DataType::kUint4, "UINT4"},
};

TfLiteType TypeOf(DataType dtype) {
  for (size_t i = 0; i < std::size(kTypes); ++i) {
    if (kTypes[i].dtype == dtype) return static_cast<TfLiteType>(i + 1);
  }
  return kTfLiteNoType;
}

template <typename T>
std::vector<int> WithLength(const std::vector<T>& values) {
  static_assert(sizeof(T) == sizeof(int));
  std::vector<int> array(1 + values.size(), static_cast<int>(values.size()));
  if (!values.empty()) std::memcpy(&array[1], values.data(), values.size() * sizeof(T));
  return array;
}

TfLiteStatus Copy(const TfLiteTensor& tensor, void* to, const void* from, size_t size) {
  if (size != tensor.bytes) return kTfLiteError;
  if (size == 0) return kTfLiteOk;
  if (to == nullptr || from == nullptr) return kTfLiteError;
  std::memmove(to, from, size);
  return kTfLiteOk;
}

}  // namespace

TensorHandle::TensorHandle(const Tensor& tensor)
    : TfLiteTensor{.type = TypeOf(tensor.type.dtype),
                   .allocation_type =
                       tensor.is_variable ? kTfLiteArenaRwPersistent : kTfLiteArenaRw,
                   .name = tensor.name.c_str(),
                   .buffer_handle = -1,
                   .is_variable = tensor.is_variable},
      dtype_(tensor.type.dtype),
      signature_(WithLength(
          std::vector<int>(tensor.shape_signature.begin(), tensor.shape_signature.end()))) {
  dims = reinterpret_cast<TfLiteIntArray*>(dims_.data());
  dims_signature = reinterpret_cast<TfLiteIntArray*>(signature_.data());
  Resize(tensor.type.shape.dims());
  if (tensor.constant()) {
    allocation_type = kTfLiteMmapRo;
    Show({const_cast<std::byte*>(tensor.data.data()), tensor.data.size()});
  }
  if (!tensor.type.quantized()) return;
  if (!tensor.type.per_channel()) params = {tensor.type.scale(), tensor.type.zero_point()};
  scales_ = WithLength(tensor.type.quantization->scales);
  zero_points_ = WithLength(tensor.type.quantization->zero_points);
  affine_ = {reinterpret_cast<TfLiteFloatArray*>(scales_.data()),
             reinterpret_cast<TfLiteIntArray*>(zero_points_.data()),
             tensor.type.quantization->axis};
  quantization = {kTfLiteAffineQuantization, &affine_};
}

Shape TensorHandle::shape() const {
  return std::vector<int64_t>(dims_.begin() + 1, dims_.begin() + 1 + dims_[0]);
}

void TensorHandle::Resize(std::span<const int64_t> shape) {
  bytes = ByteSize(dtype_, Shape(shape).elements());
  data.data = nullptr;
  dims_[0] = static_cast<int>(shape.size());
  std::copy(shape.begin(), shape.end(), dims_.begin() + 1);
}

void TensorHandle::Show(std::span<std::byte> values) {
  data.data = values.data();
  bytes = values.size();
}

std::span<std::byte> TensorHandle::Reserve(size_t size) {
  if (size > storage_.size()) storage_ = AlignedBytes::Zeroed(size);
  const std::span<std::byte> values = storage_.span().first(size);
  Show(values);
  return values;
}

}  // namespace circlet::tflite_c

using circlet::tflite_c::Copy;
using circlet::tflite_c::kTypes;

const char* TfLiteTypeGetName(TfLiteType type) {
  if (type == kTfLiteNoType) return "NOTYPE";
  const size_t index = static_cast<size_t>(type) - 1;
  return index < std::size(kTypes) ? kTypes[index].name : "Unknown type";
}

TfLiteType TfLiteTensorType(const TfLiteTensor* tensor) {
  return tensor ? tensor->type : kTfLiteNoType;
}

int32_t TfLiteTensorNumDims(const TfLiteTensor* tensor) { return tensor ? tensor->dims->size : -1; }

int32_t TfLiteTensorDim(const TfLiteTensor* tensor, int32_t dim_index) {
  if (dim_index < 0 || dim_index >= TfLiteTensorNumDims(tensor)) return -1;
  return reinterpret_cast<const int*>(tensor->dims)[1 + dim_index];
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
