#include "llm/network/cache_memory.h"

#include <sys/mman.h>

#include "base/error.h"

namespace circlet::llm {

CacheMemory::CacheMemory(size_t size) {
  void* address = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (address == MAP_FAILED) {
    Fail(ErrorCode::kOutOfMemory,
         "there is no room for a cache of {} bytes: ask for a shorter context", size);
  }
  madvise(address, size, MADV_NOHUGEPAGE);
  bytes_ = {static_cast<std::byte*>(address), size};
}

CacheMemory::~CacheMemory() { munmap(bytes_.data(), bytes_.size()); }

}  // namespace circlet::llm
