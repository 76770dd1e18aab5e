#pragma once

#include <atomic>
#include <span>

#include "base/memory.h"
#include "litert/c/litert_tensor_buffer.h"

struct LiteRtTensorBufferRequirementsT {
  size_t size = 0;
};

struct LiteRtTensorBufferT {
  LiteRtRankedTensorType type;
  size_t packed_size;
  std::span<std::byte> memory;
  circlet::AlignedBytes storage;                      // Of a managed buffer.
  LiteRtHostMemoryDeallocator deallocator = nullptr;  // Of the caller's memory.
  std::atomic<int> references = 1;
  bool locked = false;
};
