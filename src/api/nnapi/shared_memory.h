#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "operand_type.h"

namespace circlet::nnapi {

class Program;

// An input or output of one compilation.
struct Role {
  std::shared_ptr<const Program> program;
  bool is_output = false;
  uint32_t index = 0;

  bool operator==(const Role&) const = default;
};

// A mapped file, or a tensor that was made from a description.
struct Memory {
  std::shared_ptr<void> storage;
  std::span<std::byte> bytes;
  bool readable = true;
  bool writable = true;

  // Only if it was made from a description.
  std::optional<OperandType> type;
  std::vector<Role> roles;
  std::atomic<bool> initialized = true;

  // Throws unless the range lies within the memory and allows that use.
  std::span<std::byte> Range(size_t offset, size_t length, bool for_writing) const;
};

}  // namespace circlet::nnapi

struct ANeuralNetworksMemory {
  std::shared_ptr<circlet::nnapi::Memory> memory;
};
