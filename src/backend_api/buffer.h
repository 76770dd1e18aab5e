#pragma once

#include <cstddef>

#include "base/memory.h"
#include "graph/shape.h"

namespace circlet {

// How a tensor of rank 4 is ordered in memory. Its Shape is NHWC either way, and other ranks are
// always row-major.
enum class Layout { kNhwc, kNchw };

// Where a buffer is at present. The runtime fills it in before the steps run.
struct BufferSlot {
  void* data = nullptr;  // The address; in a device's memory, the handle that it allocated.
  size_t offset = 0;     // From that handle. Always 0 on the host.
  size_t bytes = 0;
};

// What a step keeps of a tensor or of scratch memory. Callers' buffers and the arena can move
// between runs, so it asks for the address each time. A tensor is aligned only for its elements.
class Buffer {
 public:
  Buffer() = default;  // An absent operand: false, with a null address.
  explicit Buffer(const BufferSlot* slot) : slot_(slot) {}

  explicit operator bool() const { return slot_ != &kNoSlot; }
  bool operator==(const Buffer&) const = default;

  template <typename T = std::byte>
  T* data() const {
    return static_cast<T*>(slot_->data);
  }
  size_t bytes() const { return slot_->bytes; }
  const BufferSlot& slot() const { return *slot_; }

 private:
  static const BufferSlot kNoSlot;
  const BufferSlot* slot_ = &kNoSlot;
};

// A host tensor outside the arena, whose size may change from run to run.
class DynamicTensor {
 public:
  const Shape& shape() const { return shape_; }
  const BufferSlot& slot() const { return slot_; }
  std::byte* data() const { return static_cast<std::byte*>(slot_.data); }
  std::span<std::byte> bytes() const { return {data(), slot_.bytes}; }

  // Makes room and returns it, with undefined contents. Allocates only to grow.
  std::byte* Resize(const Shape& shape, uint64_t bytes);
  void Assign(const Shape& shape, std::span<const std::byte> bytes);

  // Shows someone else's memory until the next Resize.
  void Borrow(const Shape& shape, std::span<const std::byte> bytes);
  // Resize uses `memory` whenever the tensor fits in it. An empty span withdraws the offer.
  void Offer(std::span<std::byte> memory) { offered_ = memory; }

 private:
  AlignedBytes storage_;
  BufferSlot slot_ = {storage_.data()};
  Shape shape_;
  std::span<std::byte> offered_;
};

}  // namespace circlet
