#pragma once

#include <atomic>
#include <string>

#include "driver/api.h"
#include "driver/programs.h"

namespace circlet::opencl {

// A device with its context and the programs built for it. One for each process, never destroyed.
class Device {
 public:
  // By its position among all devices, or by part of its name. With an empty choice the first GPU,
  // or else the first device.
  static Device& Open(const std::string& choice);
  // The name of what Open("") gives, without the cost of a context.
  static std::string DefaultName();

  cl_device_id id() const { return id_; }
  cl_context context() const { return context_.get(); }
  const std::string& name() const { return name_; }
  // Tells apart devices and drivers in the cache.
  const std::string& identity() const { return identity_; }
  bool is_gpu() const { return is_gpu_; }
  bool divides_exactly() const { return divides_exactly_; }  // And takes exact square roots.
  bool has_fma() const { return has_fma_; }
  bool has_matrix_instructions() const { return has_matrix_instructions_; }
  size_t largest_allocation() const { return largest_allocation_; }
  size_t largest_group() const { return largest_group_; }
  size_t compute_units() const { return compute_units_; }
  size_t local_bytes() const { return local_bytes_; }
  size_t max_items(int dimension) const { return max_items_[dimension]; }
  size_t MaxGroupSize(cl_kernel kernel) const;

  Owned<cl_command_queue> NewQueue(cl_command_queue_properties properties = 0) const;
  Owned<cl_mem> Allocate(size_t bytes, cl_mem_flags flags = 0,
                         const void* contents = nullptr) const;
  uint64_t allocations() const { return allocations_; }  // How many there have been.
  // Drivers put off allocating until the first use. This is one, so that circlet can fall back in
  // time.
  void Commit(cl_mem memory) const;
  Programs& programs() { return programs_; }

 private:
  explicit Device(cl_device_id id);

  cl_device_id id_;
  std::string name_;
  std::string identity_;
  bool is_gpu_;
  bool divides_exactly_;
  bool has_fma_;
  bool has_matrix_instructions_;
  size_t largest_allocation_;
  size_t largest_group_;
  size_t compute_units_;
  size_t local_bytes_;
  size_t max_items_[3] = {};
  Owned<cl_context> context_;
  Owned<cl_command_queue> queue_;
  mutable std::atomic<uint64_t> allocations_ = 0;
  Programs programs_{*this};
};

}  // namespace circlet::opencl
