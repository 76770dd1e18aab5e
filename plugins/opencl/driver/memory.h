#pragma once

#include <vector>

#include "circlet/backend.h"
#include "driver/device.h"

namespace circlet::opencl {

// Where a buffer lies for OpenCL.
struct Place {
  cl_mem memory = nullptr;
  cl_uint offset = 0;

  bool operator==(const Place&) const = default;
};

// What the handle of a CircletBuffer points to. More bytes than the device gives at once are held
// as windows that begin half an allocation apart. A buffer of up to that half lies whole in the
// window where it begins, and buffers that must share their bytes begin at the same offset.
class Memory {
 public:
  Memory(const Device& device, size_t bytes, size_t largest_allocation);
  explicit Memory(Owned<cl_mem> whole) { windows_.push_back(std::move(whole)); }

  static Place PlaceOf(const CircletBuffer& buffer) {
    const Memory& memory = *static_cast<const Memory*>(buffer.data);
    return {memory.windows_[buffer.offset / memory.step_].get(),
            static_cast<cl_uint>(buffer.offset % memory.step_)};
  }

 private:
  std::vector<Owned<cl_mem>> windows_;
  size_t step_ = SIZE_MAX;
};

// One allocation, as a buffer that kernels can be given.
struct OwnBuffer {
  OwnBuffer(const Device& device, size_t bytes, const void* contents = nullptr)
      : memory(device.Allocate(bytes, 0, contents)), view{&memory, 0, bytes} {}
  OwnBuffer(const OwnBuffer&) = delete;
  OwnBuffer& operator=(const OwnBuffer&) = delete;

  Memory memory;
  CircletBuffer view;
};

}  // namespace circlet::opencl
