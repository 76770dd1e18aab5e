#include "base/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "base/error.h"

namespace circlet {
namespace {

thread_local const std::shared_ptr<MemoryBudget>* current_budget = nullptr;
alignas(kAlignment) std::byte no_bytes[1];

// Huge pages make large weights quicker both to pack and to stream. Only whole ones are asked
// for, so they cost no memory.
constexpr size_t kHugePage = size_t{2} << 20;

std::align_val_t AlignmentFor(size_t size) {
  return std::align_val_t{size >= kHugePage ? kHugePage : kAlignment};
}

}  // namespace

size_t Addressable(uint64_t bytes) {
  if (bytes > PTRDIFF_MAX) {
    Fail(ErrorCode::kOutOfMemory,
         "{} bytes in one piece are more than a {}-bit process can address", bytes,
         8 * sizeof(void*));
  }
  return static_cast<size_t>(bytes);
}

void MemoryBudget::Charge(size_t bytes) {
  const size_t inherited = parent_ ? parent_->used() : 0;
  size_t used = used_;
  do {
    if (bytes > limit_ || inherited + used > limit_ - bytes) {
      Fail(ErrorCode::kOutOfMemory,
           "needs {} bytes on top of {} in use, which is over the memory limit of {}", bytes,
           inherited + used, limit_);
    }
  } while (!used_.compare_exchange_weak(used, used + bytes));
}

BudgetScope::BudgetScope(const std::shared_ptr<MemoryBudget>& budget) : outer_(current_budget) {
  current_budget = &budget;
}

BudgetScope::~BudgetScope() { current_budget = outer_; }

AlignedBytes::AlignedBytes() : data_(no_bytes) {}

AlignedBytes::AlignedBytes(uint64_t size) : data_(no_bytes), size_(Addressable(size)) {
  if (size == 0) return;
  if (current_budget != nullptr) budget_ = *current_budget;
  if (budget_) budget_->Charge(size);
  data_ = static_cast<std::byte*>(operator new(size, AlignmentFor(size), std::nothrow));
  if (data_ == nullptr) {
    if (budget_) budget_->Refund(size);
    Fail(ErrorCode::kOutOfMemory, "out of memory: the system refused {} bytes", size);
  }
  if (size >= kHugePage) madvise(data_, size / kHugePage * kHugePage, MADV_HUGEPAGE);
}

AlignedBytes AlignedBytes::Zeroed(uint64_t size) {
  AlignedBytes bytes(size);
  std::memset(bytes.data(), 0, size);
  return bytes;
}

AlignedBytes AlignedBytes::CopyOf(std::span<const std::byte> bytes) {
  AlignedBytes copy(bytes.size());
  std::copy(bytes.begin(), bytes.end(), copy.data());
  return copy;
}

AlignedBytes::AlignedBytes(AlignedBytes&& other) noexcept : data_(no_bytes) {
  *this = std::move(other);
}

AlignedBytes& AlignedBytes::operator=(AlignedBytes&& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  std::swap(budget_, other.budget_);
  return *this;
}

AlignedBytes::~AlignedBytes() {
  if (size_ == 0) return;
  operator delete(data_, AlignmentFor(size_));
  if (budget_) budget_->Refund(size_);
}

}  // namespace circlet
