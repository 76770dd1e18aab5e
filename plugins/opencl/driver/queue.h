#pragma once

#include <optional>
#include <vector>

#include "circlet/backend.h"
#include "driver/memory.h"

namespace circlet::opencl {

// A session's in-order queue. Transfers pass through pinned memory, so only Wait blocks.
class Queue {
 public:
  explicit Queue(const Device& device) : device_(device), queue_(device.NewQueue()) {}
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  cl_command_queue get() const { return queue_.get(); }

  void Upload(const void* source, const CircletBuffer& target);
  void Download(const CircletBuffer& source, void* target);
  void Wait();

  // A kernel that meets a value it cannot use stores this number in the FaultFlag. Wait then throws
  // the message.
  int FaultNumber(const std::string& message);
  const CircletBuffer* FaultFlag();

 private:
  struct Delivery {
    const std::byte* staged;
    void* target;
    size_t bytes;
  };

  std::byte* Stage(size_t bytes);
  void Finish();
  void Unmap();

  const Device& device_;
  Owned<cl_command_queue> queue_;
  Owned<cl_mem> staging_;
  std::byte* mapped_ = nullptr;
  size_t capacity_ = 0;
  size_t used_ = 0;
  std::vector<Delivery> deliveries_;
  std::optional<OwnBuffer> fault_flag_;
  std::vector<std::string> fault_messages_;
};

}  // namespace circlet::opencl
