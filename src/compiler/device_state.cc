#include "compiler/device_state.h"

namespace circlet {

DeviceState::~DeviceState() {
  if (memory_ != nullptr) memory_->Free(slot_.data);
}

bool DeviceState::Reserve(DeviceMemory& memory, BackendInstance& device, size_t bytes) {
  if (memory_ == nullptr) {
    slot_ = {memory.Allocate(bytes), 0, bytes};
    memory_ = &memory;
    device_ = &device;
  }
  return device_ == &device && slot_.bytes == bytes;
}

void DeviceState::Upload(std::span<std::byte> input) {
  input_ = input.data();
  if (stale_ != input_) device_->Upload(input_, slot_);
}

void DeviceState::Download(std::span<std::byte> output) {
  if (output.data() == input_) {
    stale_ = input_;
    return;
  }
  stale_ = nullptr;
  device_->Download(slot_, output.data());
}

void DeviceState::Recall(std::span<std::byte> input) {
  if (stale_ == input.data() && input.size() == slot_.bytes) {
    device_->Download(slot_, input.data());
    device_->Wait();
  }
  stale_ = nullptr;
}

}  // namespace circlet
