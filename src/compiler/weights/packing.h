#pragma once

#include <atomic>
#include <optional>
#include <span>
#include <vector>

#include "backend_api/weight_store.h"
#include "base/fork.h"
#include "base/function.h"

namespace circlet {

// The bytes that one PackingRequest asks for. They have their address from the start, and are
// filled once, by whichever thread comes first.
class Packing {
 public:
  Packing(const PackingRequest& request, std::span<std::byte> storage);
  explicit Packing(std::span<const std::byte> stored) : bytes_(stored), filled_(true) {}

  std::span<const std::byte> bytes() const { return bytes_; }
  bool filled() const { return filled_; }

  // `used` hears of each constant that it has read.
  void Fill(FunctionRef<void(std::span<const std::byte>)> used);

 private:
  std::span<std::byte> storage_;
  std::span<const std::byte> bytes_;
  std::atomic<bool> filled_ = false;
  ForkSafeMutex mutex_;
  // The request, until it is filled.
  std::vector<std::byte> members_;
  std::vector<std::optional<Operand>> sources_;
  decltype(PackingRequest::fill) fill_ = nullptr;
};

}  // namespace circlet
