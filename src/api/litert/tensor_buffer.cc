#include "tensor_buffer.h"

#include <algorithm>
#include <utility>

#include "../tflite/types.h"
#include "base/error.h"
#include "graph/tensor_type.h"
#include "litert/c/litert_tensor_buffer_requirements.h"
#include "status.h"

namespace {

using circlet::RequireArgument;
using circlet::litert_c::Get;
using Requirements = LiteRtTensorBufferRequirements;

// Checks that a tensor of `type` fits in `size` bytes.
size_t PackedSize(const LiteRtRankedTensorType& type, size_t size) {
  const auto* element = circlet::tflite_c::FindType(type.element_type);
  RequireArgument(element != nullptr, "the element type is not known");
  circlet::RequireSupported(!type.layout.has_strides, "a buffer cannot have strides");
  size_t count = 0;
  RequireArgument(LiteRtGetNumLayoutElements(&type.layout, &count) == kLiteRtStatusOk,
                  "a buffer needs a definite shape");
  if (element->dtype == circlet::DataType::kString) return size;
  const size_t packed = circlet::ByteSize(element->dtype, static_cast<int64_t>(count));
  RequireArgument(packed <= size, "the tensor needs {} bytes, but the buffer has {}", packed, size);
  return packed;
}

}  // namespace

LiteRtStatus LiteRtCreateManagedTensorBuffer(LiteRtEnvironment, LiteRtTensorBufferType buffer_type,
                                             const LiteRtRankedTensorType* type, size_t size,
                                             LiteRtTensorBuffer* buffer) {
  return Get(type, buffer, [&](auto&) {
    circlet::RequireSupported(buffer_type == kLiteRtTensorBufferTypeHostMemory,
                              "a buffer must be in host memory");
    const size_t packed = PackedSize(*type, size);
    auto storage = circlet::AlignedBytes::Zeroed(size);
    const std::span<std::byte> memory = storage.span();
    return new LiteRtTensorBufferT{*type, packed, memory, std::move(storage)};
  });
}

LiteRtStatus LiteRtCreateManagedTensorBufferFromRequirements(LiteRtEnvironment environment,
                                                             const LiteRtRankedTensorType* type,
                                                             Requirements requirements,
                                                             LiteRtTensorBuffer* buffer) {
  if (requirements == nullptr) return kLiteRtStatusErrorInvalidArgument;
  return LiteRtCreateManagedTensorBuffer(environment, kLiteRtTensorBufferTypeHostMemory, type,
                                         requirements->size, buffer);
}

LiteRtStatus LiteRtCreateTensorBufferFromHostMemory(const LiteRtRankedTensorType* type,
                                                    void* memory, size_t size,
                                                    LiteRtHostMemoryDeallocator deallocator,
                                                    LiteRtTensorBuffer* buffer) {
  return Get(memory ? type : nullptr, buffer, [&](auto&) {
    return new LiteRtTensorBufferT{
        *type, PackedSize(*type, size), {static_cast<std::byte*>(memory), size}, {}, deallocator};
  });
}

LiteRtStatus LiteRtDuplicateTensorBuffer(LiteRtTensorBuffer buffer) {
  if (buffer == nullptr) return kLiteRtStatusErrorInvalidArgument;
  ++buffer->references;
  return kLiteRtStatusOk;
}

void LiteRtDestroyTensorBuffer(LiteRtTensorBuffer buffer) {
  if (buffer == nullptr || --buffer->references > 0) return;
  if (buffer->deallocator != nullptr) buffer->deallocator(buffer->memory.data());
  delete buffer;
}

LiteRtStatus LiteRtLockTensorBuffer(LiteRtTensorBuffer buffer, void** memory,
                                    LiteRtTensorBufferLockMode) {
  return Get(buffer, memory, [](auto& owner) {
    circlet::RequireValue(!std::exchange(owner.locked, true), "the buffer is already locked");
    return owner.memory.data();
  });
}

LiteRtStatus LiteRtUnlockTensorBuffer(LiteRtTensorBuffer buffer) {
  if (buffer == nullptr) return kLiteRtStatusErrorInvalidArgument;
  return std::exchange(buffer->locked, false) ? kLiteRtStatusOk : kLiteRtStatusErrorRuntimeFailure;
}

LiteRtStatus LiteRtGetTensorBufferHostMemory(LiteRtTensorBuffer buffer, void** memory) {
  return Get(buffer, memory, [](auto& owner) { return owner.memory.data(); });
}

LiteRtStatus LiteRtClearTensorBuffer(LiteRtTensorBuffer buffer) {
  if (buffer == nullptr) return kLiteRtStatusErrorInvalidArgument;
  std::ranges::fill(buffer->memory, std::byte{0});
  return kLiteRtStatusOk;
}

LiteRtStatus LiteRtGetTensorBufferType(LiteRtTensorBuffer buffer, LiteRtTensorBufferType* type) {
  return Get(buffer, type, [](auto&) { return kLiteRtTensorBufferTypeHostMemory; });
}

LiteRtStatus LiteRtGetTensorBufferTensorType(LiteRtTensorBuffer buffer,
                                             LiteRtRankedTensorType* type) {
  return Get(buffer, type, [](auto& owner) { return owner.type; });
}

LiteRtStatus LiteRtGetTensorBufferSize(LiteRtTensorBuffer buffer, size_t* size) {
  return Get(buffer, size, [](auto& owner) { return owner.memory.size(); });
}

LiteRtStatus LiteRtGetTensorBufferPackedSize(LiteRtTensorBuffer buffer, size_t* size) {
  return Get(buffer, size, [](auto& owner) { return owner.packed_size; });
}

LiteRtStatus LiteRtGetTensorBufferOffset(LiteRtTensorBuffer buffer, size_t* offset) {
  return Get(buffer, offset, [](auto&) { return 0; });
}

LiteRtStatus LiteRtHasTensorBufferEvent(LiteRtTensorBuffer buffer, bool* has_event) {
  return Get(buffer, has_event, [](auto&) { return false; });
}

LiteRtStatus LiteRtGetTensorBufferRequirementsBufferSize(Requirements requirements, size_t* size) {
  return Get(requirements, size, [](auto& owner) { return owner.size; });
}

LiteRtStatus LiteRtGetTensorBufferRequirementsAlignment(Requirements requirements,
                                                        size_t* alignment) {
  return Get(requirements, alignment, [](auto&) { return LITERT_HOST_MEMORY_BUFFER_ALIGNMENT; });
}

LiteRtStatus LiteRtGetTensorBufferRequirementsStrides(Requirements requirements, int* count,
                                                      const uint32_t** strides) {
  if (!requirements || !count || !strides) return kLiteRtStatusErrorInvalidArgument;
  *count = 0;
  *strides = nullptr;
  return kLiteRtStatusOk;
}

LiteRtStatus LiteRtGetNumTensorBufferRequirementsSupportedBufferTypes(Requirements requirements,
                                                                      int* count) {
  return Get(requirements, count, [](auto&) { return 1; });
}

LiteRtStatus LiteRtGetTensorBufferRequirementsSupportedTensorBufferType(
    Requirements requirements, int index, LiteRtTensorBufferType* type) {
  return Get(index == 0 ? requirements : nullptr, type,
             [](auto&) { return kLiteRtTensorBufferTypeHostMemory; });
}
