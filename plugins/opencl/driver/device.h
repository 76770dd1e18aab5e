#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>

#include "driver/api.h"
#include "driver/disk_cache.h"

namespace circlet::opencl {

// A device with its context and the programs built for it. One for each process, never destroyed.
class Device {
 public:
  // By its position among all devices, or by part of its name. With an empty choice the first GPU,
  // or else the first device.
  static Device& Open(const std::string& choice);
  // The name of what Open("") gives, without the cost of a context.
  static std::string DefaultName();

  const std::string& name() const { return name_; }
  // Tells apart devices and drivers in the cache.
  const std::string& identity() const { return identity_; }
  bool is_gpu() const { return is_gpu_; }
  bool divides_exactly() const { return divides_exactly_; }  // And takes exact square roots.
  size_t compute_units() const { return compute_units_; }
  size_t local_bytes() const { return local_bytes_; }
  size_t max_items(int dimension) const { return max_items_[dimension]; }
  size_t MaxGroupSize(cl_kernel kernel) const;

  Owned<cl_command_queue> NewQueue(cl_command_queue_properties properties = 0) const;
  Owned<cl_mem> Allocate(size_t bytes, cl_mem_flags flags = 0,
                         const void* contents = nullptr) const;
  uint64_t allocations() const { return allocations_; }  // How many there have been.
  // The kernel `run` of this program.
  Owned<cl_kernel> Compile(const std::string& source, const DiskCache& cache);

 private:
  explicit Device(cl_device_id id);
  Owned<cl_program> Build(const std::string& source, const DiskCache& cache) const;
  Owned<cl_program> Load(const std::string& binary, const char* flags) const;

  cl_device_id id_;
  std::string name_;
  std::string identity_;
  bool is_gpu_;
  bool divides_exactly_;
  size_t compute_units_;
  size_t local_bytes_;
  size_t max_items_[3] = {};
  Owned<cl_context> context_;
  mutable std::atomic<uint64_t> allocations_ = 0;
  std::mutex mutex_;
  std::map<std::string, Owned<cl_program>> programs_;  // By source.
};

}  // namespace circlet::opencl
