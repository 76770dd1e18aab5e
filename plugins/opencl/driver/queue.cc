#include "driver/queue.h"

#include <algorithm>
#include <cstring>

#include "circlet/error.h"

namespace circlet::opencl {
namespace {

// Pinned memory is scarce. Larger transfers go straight to and from the caller's.
constexpr size_t kMostStaged = size_t{32} << 20;
constexpr size_t kStagingAlignment = 256;

}  // namespace

Queue::~Queue() {
  Unmap();
  cl().Finish(get());
}

void Queue::Unmap() {
  if (mapped_ != nullptr)
    cl().EnqueueUnmapMemObject(get(), staging_.get(), mapped_, 0, nullptr, nullptr);
  mapped_ = nullptr;
  capacity_ = 0;
}

// Grows until one run's transfers fit. Null if they never will.
std::byte* Queue::Stage(size_t bytes) {
  bytes = (bytes + kStagingAlignment - 1) / kStagingAlignment * kStagingAlignment;
  const size_t needed = used_ + bytes;
  if (needed > kMostStaged) return nullptr;
  if (needed > capacity_) {
    Finish();
    Unmap();
    staging_ = device_.Allocate(needed, CL_MEM_ALLOC_HOST_PTR);
    cl_int status = CL_SUCCESS;
    mapped_ = static_cast<std::byte*>(cl().EnqueueMapBuffer(get(), staging_.get(), CL_TRUE,
                                                            CL_MAP_READ | CL_MAP_WRITE, 0, needed,
                                                            0, nullptr, nullptr, &status));
    Check(status, "map memory");
    capacity_ = needed;
  }
  used_ += bytes;
  return mapped_ + used_ - bytes;
}

void Queue::Upload(const void* source, const CircletBuffer& target) {
  std::byte* staged = Stage(target.bytes);
  if (staged != nullptr) source = std::memcpy(staged, source, target.bytes);
  const Place place = Memory::PlaceOf(target);
  Check(cl().EnqueueWriteBuffer(get(), place.memory, staged == nullptr, place.offset, target.bytes,
                                source, 0, nullptr, nullptr),
        "copy to the device");
}

void Queue::Download(const CircletBuffer& source, void* target) {
  std::byte* staged = Stage(source.bytes);
  const Place place = Memory::PlaceOf(source);
  Check(cl().EnqueueReadBuffer(get(), place.memory, CL_FALSE, place.offset, source.bytes,
                               staged != nullptr ? staged : target, 0, nullptr, nullptr),
        "copy from the device");
  if (staged != nullptr) deliveries_.push_back({staged, target, source.bytes});
}

void Queue::Finish() {
  const cl_int status = cl().Finish(get());
  for (const Delivery& delivery : deliveries_)
    std::memcpy(delivery.target, delivery.staged, delivery.bytes);
  deliveries_.clear();
  used_ = 0;
  Check(status, "finish the run");
}

void Queue::Wait() {
  cl_int fault = 0;
  if (fault_flag_) Download(fault_flag_->view, &fault);
  Finish();
  if (fault == 0) return;
  const cl_int none = 0;
  Upload(&none, fault_flag_->view);
  throw Error(ErrorCode::kRunFailed, fault_messages_.at(fault - 1));
}

int Queue::FaultNumber(const std::string& message) {
  const auto position =
      std::find(fault_messages_.begin(), fault_messages_.end(), message) - fault_messages_.begin();
  if (position == std::ssize(fault_messages_)) fault_messages_.push_back(message);
  return static_cast<int>(position) + 1;
}

const CircletBuffer* Queue::FaultFlag() {
  const cl_int none = 0;
  if (!fault_flag_) fault_flag_.emplace(device_, sizeof none, &none);
  return &fault_flag_->view;
}

}  // namespace circlet::opencl
