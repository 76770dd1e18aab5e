#pragma once

// A kernel is a file of kernels/ behind a list of definitions, so every size is a constant to the
// device's compiler. kernels/common.cl says how such a file reaches its buffers.

#include <array>
#include <string>
#include <vector>

#include "circlet/plugin.h"
#include "settings.h"
#include "text.h"

namespace circlet::opencl {

using plugin::Buffer;
using plugin::Node;
using plugin::Require;
using plugin::Tensor;

// Work items along each dimension.
using Range = std::array<size_t, 3>;

inline int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }

// The OpenCL C type that values of a tensor type are computed in: "float", "int4"...
std::string ValueType(int32_t type, int lanes = 1);

class Kernel {
 public:
  Kernel(std::string name, const char* source) : name_(std::move(name)), source_(source) {}

  template <typename... Parts>
  void Define(std::string_view macro, const Parts&... parts) {
    definitions_ += Cat("#define ", macro, " ", parts..., "\n");
  }
  // `type` is that of the elements in memory.
  void Bind(const std::string& name, int32_t type, Buffer buffer, bool writes);
  // Gives the kernel the argument `shared`: this much local memory for each work item.
  void Share(size_t bytes_per_item) { shared_bytes_ = bytes_per_item; }

  const std::string& name() const { return name_; }
  const std::vector<Buffer>& buffers() const { return buffers_; }
  size_t shared_bytes() const { return shared_bytes_; }
  std::string Source() const;

 private:
  std::string name_;
  const char* source_;
  std::string definitions_;
  std::string parameters_;
  std::string pointers_;
  std::vector<Buffer> buffers_;
  size_t shared_bytes_ = 0;
};

// A compiled kernel, ready to be enqueued.
class Launch {
 public:
  Launch(const Kernel& kernel, const Settings& settings);

  // Whether the device can run this kernel in groups of that size.
  bool Fits(const Range& group) const;
  // Covers at least `items`, in groups as near to `group` as fit. Kernels ignore the surplus.
  void Cover(const Range& items, Range group);
  const Range& group() const { return group_; }

  // Uses these in place of the kernel's own buffers.
  void Rebind(std::vector<Buffer> buffers) { buffers_ = std::move(buffers); }
  void Enqueue(cl_command_queue queue, cl_event* event = nullptr);

 private:
  const Device* device_;
  Owned<cl_kernel> kernel_;
  size_t max_group_size_;
  size_t shared_bytes_;
  std::vector<Buffer> buffers_;
  std::vector<CircletBuffer> arguments_;  // As they were last set.
  uint64_t allocations_ = 0;
  Range items_{};
  Range group_{};
};

}  // namespace circlet::opencl
