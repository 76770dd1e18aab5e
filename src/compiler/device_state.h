#pragma once

// An attention cache that stays in a device's memory from run to run, in place of being uploaded
// and downloaded each time. It stays only while the caller ties the node's output to its input.

#include <span>

#include "backend_api/backend.h"
#include "backend_api/plan_builder.h"

namespace circlet {

class DeviceState final : public SessionState {
 public:
  static constexpr std::string_view kName = "device state";

  DeviceState() = default;
  DeviceState(const DeviceState&) = delete;
  DeviceState& operator=(const DeviceState&) = delete;
  ~DeviceState() override;

  // Allocates at the first call. False if it already has another device or size.
  bool Reserve(DeviceMemory& memory, BackendInstance& device, size_t bytes);
  const BufferSlot& slot() const { return slot_; }

  // Before the step that updates it: makes the device's copy that of `input`.
  void Upload(std::span<std::byte> input);
  // After that step: starts copying the result to `output`, unless that is the input's memory.
  void Download(std::span<std::byte> output);
  // Before the host reads `input`: makes it current, if the device has its newest values.
  void Recall(std::span<std::byte> input);

  void Reset() override { stale_ = nullptr; }

 private:
  DeviceMemory* memory_ = nullptr;
  BackendInstance* device_ = nullptr;
  BufferSlot slot_;
  const std::byte* input_ = nullptr;  // Of the run in progress.
  const std::byte* stale_ = nullptr;  // Host memory that the device's copy is ahead of.
};

}  // namespace circlet
