// The calls of c_api_opaque.h on tensors.

#include <cstring>
#include <exception>

#include "graph/strings.h"
#include "opaque.h"
#include "tensor.h"
#include "tensorflow/lite/c/c_api_opaque.h"

using circlet::tflite_c::Items;
using circlet::tflite_c::Plain;
using circlet::tflite_c::ValuesOf;
using Tensor = TfLiteOpaqueTensor;

TfLiteType TfLiteOpaqueTensorType(const Tensor* tensor) { return TfLiteTensorType(Plain(tensor)); }
const char* TfLiteOpaqueTensorName(const Tensor* tensor) { return TfLiteTensorName(Plain(tensor)); }
int32_t TfLiteOpaqueTensorNumDims(const Tensor* tensor) {
  return TfLiteTensorNumDims(Plain(tensor));
}
size_t TfLiteOpaqueTensorByteSize(const Tensor* tensor) {
  return TfLiteTensorByteSize(Plain(tensor));
}
void* TfLiteOpaqueTensorData(const Tensor* tensor) { return TfLiteTensorData(Plain(tensor)); }
int TfLiteOpaqueTensorIsVariable(const Tensor* tensor) {
  return tensor && Plain(tensor)->is_variable;
}

int32_t TfLiteOpaqueTensorDim(const Tensor* tensor, int32_t index) {
  return TfLiteTensorDim(Plain(tensor), index);
}

TfLiteStatus TfLiteOpaqueTensorGetNumDimsSignature(const Tensor* tensor, int32_t* rank) {
  if (tensor == nullptr || rank == nullptr) return kTfLiteError;
  const TfLiteIntArray* signature = Plain(tensor)->dims_signature;
  *rank = signature ? signature->size : -1;
  return kTfLiteOk;
}

TfLiteStatus TfLiteOpaqueTensorGetDimSignature(const Tensor* tensor, int32_t index, int32_t* size) {
  const std::span<const int> dims = Items(TfLiteTensorGetDimsSignature(Plain(tensor)));
  if (size == nullptr || index < 0 || index >= std::ssize(dims)) return kTfLiteError;
  *size = dims[index];
  return kTfLiteOk;
}

TfLiteQuantization TfLiteOpaqueTensorGetQuantization(const Tensor* tensor) {
  return tensor ? Plain(tensor)->quantization : TfLiteQuantization{};
}

TfLiteQuantizationParams TfLiteOpaqueTensorGetQuantizationParams(const Tensor* tensor) {
  return TfLiteTensorQuantizationParams(Plain(tensor));
}

TfLiteStatus TfLiteOpaqueTensorCopyFromBuffer(Tensor* tensor, const void* data, size_t size) {
  return TfLiteTensorCopyFromBuffer(Plain(tensor), data, size);
}

TfLiteStatus TfLiteOpaqueTensorCopyToBuffer(const Tensor* tensor, void* data, size_t size) {
  return TfLiteTensorCopyToBuffer(Plain(tensor), data, size);
}

TfLiteAllocationType TfLiteOpaqueTensorGetAllocationType(const Tensor* tensor) {
  return tensor ? Plain(tensor)->allocation_type : kTfLiteMemNone;
}

TfLiteAllocationStrategy TfLiteOpaqueTensorGetAllocationStrategy(const Tensor* tensor) {
  return TfLiteTensorGetAllocationStrategy(Plain(tensor));
}

TfLiteRunStability TfLiteOpaqueTensorGetBufferAddressStability(const Tensor* tensor) {
  return TfLiteTensorGetBufferAddressStability(Plain(tensor));
}

TfLiteRunStability TfLiteOpaqueTensorGetDataStability(const Tensor* tensor) {
  return TfLiteTensorGetDataStability(Plain(tensor));
}

TfLiteRunStep TfLiteOpaqueTensorGetDataKnownStep(const Tensor* tensor) {
  return TfLiteTensorGetDataKnownStep(Plain(tensor));
}

TfLiteRunStep TfLiteOpaqueTensorGetShapeKnownStep(const Tensor* tensor) {
  return TfLiteTensorGetShapeKnownStep(Plain(tensor));
}

void TfLiteOpaqueTensorSetAllocationTypeToDynamic(Tensor* tensor) {
  if (tensor == nullptr || Plain(tensor)->allocation_type == kTfLiteDynamic) return;
  TfLiteTensorDataFree(Plain(tensor));
  Plain(tensor)->allocation_type = kTfLiteDynamic;
}

int TfLiteOpaqueTensorGetStringCount(const Tensor* tensor) {
  int32_t count = -1;
  if (TfLiteOpaqueTensorType(tensor) != kTfLiteString) return count;
  const std::span<const std::byte> values = ValuesOf(*Plain(tensor));
  if (values.size() < sizeof(count)) return 0;
  std::memcpy(&count, values.data(), sizeof(count));
  return count;
}

TfLiteStatus TfLiteOpaqueTensorGetString(const Tensor* tensor, int index, const char** text,
                                         int* length) {
  if (text == nullptr || length == nullptr) return kTfLiteError;
  if (index < 0 || index >= TfLiteOpaqueTensorGetStringCount(tensor)) return kTfLiteError;
  const std::string_view found = circlet::StringAt(ValuesOf(*Plain(tensor)).data(), index);
  *text = found.data();
  *length = static_cast<int>(found.size());
  return kTfLiteOk;
}

TfLiteStatus TfLiteOpaqueTensorWriteStrings(Tensor* tensor, const char* const* texts, int count,
                                            const int* lengths) try {
  if (TfLiteOpaqueTensorType(tensor) != kTfLiteString || count < 0) return kTfLiteError;
  if (count > 0 && (texts == nullptr || lengths == nullptr)) return kTfLiteError;
  uint64_t text_bytes = 0;
  for (int i = 0; i < count; ++i) {
    if (lengths[i] < 0) return kTfLiteError;
    text_bytes += lengths[i];
  }
  // The texts may lie in the tensor's old data, so that is freed last.
  TfLiteTensor written{.allocation_type = kTfLiteDynamic};
  circlet::tflite_c::Reallocate(written, circlet::StringTensorBytes(count, text_bytes));
  circlet::StringWriter writer(ValuesOf(written).data(), count);
  for (int i = 0; i < count; ++i) writer.Append({texts[i], static_cast<size_t>(lengths[i])});
  TfLiteTensor& plain = *Plain(tensor);
  TfLiteTensorDataFree(&plain);
  plain.allocation_type = kTfLiteDynamic;
  circlet::tflite_c::Show(plain, ValuesOf(written));
  const int64_t shape[] = {count};
  circlet::tflite_c::SetShape(plain, shape);
  return kTfLiteOk;
} catch (const std::exception&) {
  return kTfLiteError;
}

TfLiteStatus TfLiteOpaqueTensorWriteString(Tensor* tensor, const char* text, int length) {
  return TfLiteOpaqueTensorWriteStrings(tensor, &text, 1, &length);
}
