#include "reliability/heap.h"

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

namespace circlet::test::heap {
namespace {

std::atomic<int64_t> allocations = 0;
std::atomic<int64_t> live_bytes = 0;
std::atomic<int64_t> until_failure = -1;

void* TryAllocate(size_t size, std::align_val_t alignment = std::align_val_t{16}) {
  ++allocations;
  void* memory = nullptr;
  if (until_failure >= 0 && until_failure-- == 0) return nullptr;
  if (posix_memalign(&memory, std::max<size_t>(static_cast<size_t>(alignment), 16), size) != 0)
    return nullptr;
  live_bytes += static_cast<int64_t>(malloc_usable_size(memory));
  return memory;
}

void* OrThrow(void* memory) { return memory != nullptr ? memory : throw std::bad_alloc(); }

void Free(void* memory) {
  live_bytes -= static_cast<int64_t>(malloc_usable_size(memory));
  std::free(memory);
}

}  // namespace

int64_t Allocations() { return allocations; }
int64_t LiveBytes() { return live_bytes; }
void FailAfter(int64_t count) { until_failure = count; }
bool FailurePending() { return until_failure >= 0; }

}  // namespace circlet::test::heap

namespace heap = circlet::test::heap;
using std::align_val_t;
using std::nothrow_t;

void* operator new(size_t size) { return heap::OrThrow(heap::TryAllocate(size)); }
void* operator new(size_t size, align_val_t to) {
  return heap::OrThrow(heap::TryAllocate(size, to));
}
void* operator new(size_t size, const nothrow_t&) noexcept { return heap::TryAllocate(size); }
void* operator new(size_t size, align_val_t to, const nothrow_t&) noexcept {
  return heap::TryAllocate(size, to);
}
void operator delete(void* memory) noexcept { heap::Free(memory); }
void operator delete(void* memory, size_t) noexcept { heap::Free(memory); }
void operator delete(void* memory, align_val_t) noexcept { heap::Free(memory); }
void operator delete(void* memory, size_t, align_val_t) noexcept { heap::Free(memory); }
