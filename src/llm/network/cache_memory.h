#pragma once

#include <cstddef>
#include <span>

namespace circlet::llm {

// Zeroed bytes that take no memory until they are written, a small page at a time. So a cache can
// be as long as the model's context, and cost only what is used of it.
class CacheMemory {
 public:
  explicit CacheMemory(size_t size);
  CacheMemory(const CacheMemory&) = delete;
  CacheMemory& operator=(const CacheMemory&) = delete;
  ~CacheMemory();

  std::span<std::byte> bytes() const { return bytes_; }

 private:
  std::span<std::byte> bytes_;
};

}  // namespace circlet::llm
