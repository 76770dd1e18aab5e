#pragma once

// Memory whose size a model dictates comes from here, so that it counts against the caller's
// limit before it is allocated.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace circlet {

// A cache line, and the widest vector.
inline constexpr size_t kAlignment = 64;

// Sizes are worked out in 64 bits, and become a size_t here. Throws kOutOfMemory for one that no
// object can have, which in a 32-bit process is 2 GiB or more.
size_t Addressable(uint64_t bytes);

class MemoryBudget {
 public:
  // What `parent` has handed out counts against `limit` too.
  explicit MemoryBudget(size_t limit, std::shared_ptr<const MemoryBudget> parent = nullptr)
      : limit_(limit), parent_(std::move(parent)) {}

  void Charge(size_t bytes);  // Throws kOutOfMemory.
  void Refund(size_t bytes) { used_ -= bytes; }
  size_t limit() const { return limit_; }
  size_t used() const { return used_; }

 private:
  size_t limit_;
  std::shared_ptr<const MemoryBudget> parent_;
  std::atomic<size_t> used_ = 0;
};

// While it lives, this thread's AlignedBytes are charged to `budget`, which must outlive it.
class BudgetScope {
 public:
  explicit BudgetScope(const std::shared_ptr<MemoryBudget>& budget);
  BudgetScope(const BudgetScope&) = delete;
  BudgetScope& operator=(const BudgetScope&) = delete;
  ~BudgetScope();

 private:
  const std::shared_ptr<MemoryBudget>* outer_;
};

// Uninitialized bytes at kAlignment. data() is never null, even when there are none.
class AlignedBytes {
 public:
  AlignedBytes();
  explicit AlignedBytes(uint64_t size);
  static AlignedBytes Zeroed(uint64_t size);
  static AlignedBytes CopyOf(std::span<const std::byte> bytes);
  AlignedBytes(AlignedBytes&& other) noexcept;
  AlignedBytes& operator=(AlignedBytes&& other) noexcept;
  ~AlignedBytes();

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }
  std::span<std::byte> span() const { return {data_, size_}; }

 private:
  std::byte* data_;
  size_t size_ = 0;
  std::shared_ptr<MemoryBudget> budget_;
};

// Zeroed values of a trivial type, at kAlignment.
template <typename T>
class AlignedArray {
 public:
  AlignedArray() = default;
  explicit AlignedArray(uint64_t count) : bytes_(AlignedBytes::Zeroed(count * sizeof(T))) {}

  T* data() const { return reinterpret_cast<T*>(bytes_.data()); }
  size_t size() const { return bytes_.size() / sizeof(T); }
  T& operator[](size_t i) const { return data()[i]; }
  T* begin() const { return data(); }
  T* end() const { return data() + size(); }

 private:
  AlignedBytes bytes_;
};

}  // namespace circlet
