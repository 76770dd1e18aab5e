#include "backend_api/buffer.h"

#include <algorithm>

namespace circlet {

const BufferSlot Buffer::kNoSlot;

std::byte* DynamicTensor::Resize(const Shape& shape, uint64_t bytes) {
  const bool use_offer = !offered_.empty() && bytes <= offered_.size();
  if (!use_offer && bytes > storage_.size()) storage_ = AlignedBytes::Zeroed(bytes);
  slot_ = {use_offer ? offered_.data() : storage_.data(), 0, static_cast<size_t>(bytes)};
  shape_ = shape;
  return data();
}

void DynamicTensor::Assign(const Shape& shape, std::span<const std::byte> bytes) {
  std::byte* target = Resize(shape, bytes.size());
  if (target != bytes.data()) std::copy(bytes.begin(), bytes.end(), target);
}

void DynamicTensor::Borrow(const Shape& shape, std::span<const std::byte> bytes) {
  slot_ = {bytes.empty() ? storage_.data() : const_cast<std::byte*>(bytes.data()), 0, bytes.size()};
  shape_ = shape;
}

}  // namespace circlet
