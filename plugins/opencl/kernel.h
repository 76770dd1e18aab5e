#pragma once

// A kernel is a file of kernels/ behind a list of definitions, which make its sizes constants to
// the device's compiler. A *general* kernel gets them as arguments instead, so that one compilation
// serves many layers: for small work, starting a kernel takes longer than running it in either
// form. kernels/common.cl says how such a file reaches its buffers.

#include <array>
#include <string>
#include <vector>

#include "circlet/plugin.h"
#include "driver/memory.h"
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

// Whether so many values, or multiply-adds, take a GPU no longer than starting a kernel does.
inline bool FewValues(int64_t count) { return count <= 1 << 20; }
inline bool FewProducts(int64_t count) { return count <= 1 << 28; }

// The OpenCL C type that values of a tensor type are computed in: "float", "int4"...
std::string ValueType(int32_t type, int lanes = 1);

class Kernel {
 public:
  Kernel(std::string name, const char* source, bool general = false)
      : name_(std::move(name)), source_(source), general_(general) {}

  template <typename... Parts>
  void Define(std::string_view macro, const Parts&... parts) {
    definitions_ += Cat("#define ", macro, " ", parts..., "\n");
  }
  // An expression for the number: itself, or in a general kernel an argument.
  std::string Size(int64_t value) { return general_ ? Argument(value) : Cat("(", value, ")"); }
  void DefineSize(std::string_view macro, int64_t value) { Define(macro, Size(value)); }
  // An argument in any kernel, for a number that changes often and that no loop depends on.
  void DefineArgument(std::string_view macro, int64_t value) { Define(macro, Argument(value)); }
  // Puts another file of kernels/ before the kernel's own.
  void Include(const char* source) { includes_.push_back(source); }
  // `type` is that of the elements in memory. Element i is read at `place`, an expression of i that
  // keeps fours together if `fours`.
  void Bind(const std::string& name, int32_t type, Buffer buffer, bool writes,
            const std::string& place = "(i)", bool fours = true);
  // Gives the kernel the argument `shared`: this much local memory for each work item.
  void Share(size_t bytes_per_item) { shared_bytes_ = bytes_per_item; }

  bool general() const { return general_; }
  const std::vector<cl_int>& sizes() const { return sizes_; }
  const std::string& name() const { return name_; }
  const std::vector<Buffer>& buffers() const { return buffers_; }
  size_t shared_bytes() const { return shared_bytes_; }
  bool group_is_fixed() const {
    return std::string_view(source_).find("reqd_work_group_size") != std::string_view::npos;
  }
  KernelSource Source() const;

 private:
  std::string Argument(int64_t value);

  std::string name_;
  const char* source_;
  bool general_;
  std::vector<cl_int> sizes_;
  std::vector<const char*> includes_;
  std::string definitions_;
  std::string parameters_;
  std::string pointers_;
  std::vector<Buffer> buffers_;
  size_t shared_bytes_ = 0;
};

// A compiled kernel, ready to be enqueued.
class Launch {
 public:
  Launch(const Kernel& kernel, const BuiltKernel& built, const Device& device);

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
  bool group_is_fixed_;
  std::vector<Buffer> buffers_;
  std::vector<Place> arguments_;  // As they were last set.
  uint64_t allocations_ = 0;
  Range items_{};
  Range group_{};
};

}  // namespace circlet::opencl
