#pragma once

// Compiling. A driver takes much longer to start on a program than to add a kernel to one, and
// uses one core, so kernels are bundled into as many programs as there are cores.

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "driver/api.h"
#include "driver/disk_cache.h"

namespace circlet::opencl {

class Device;

// Text that can stand in one program beside others of its kind.
struct KernelSource {
  std::string name;
  std::string text;
};

// A kernel in a built program, or else why there is none.
struct BuiltKernel {
  std::shared_ptr<std::remove_pointer_t<cl_program>> program;
  std::string name;
  std::string failure;

  Owned<cl_kernel> Instantiate() const;  // Throws the failure.
};

// The programs that have been built for a device. Safe across threads.
class Programs {
 public:
  explicit Programs(const Device& device) : device_(device) {}

  // One for each source. A kernel that does not build costs the others nothing but time.
  std::vector<BuiltKernel> Build(std::span<const KernelSource> sources, const DiskCache& cache);

 private:
  using Bundle = std::vector<const KernelSource*>;

  std::vector<BuiltKernel> BuildBundle(const Bundle& bundle, const DiskCache& cache) const;
  Owned<cl_program> BuildProgram(const std::string& text, const DiskCache& cache) const;

  const Device& device_;
  std::mutex mutex_;
  std::map<std::string, BuiltKernel> built_;  // By text.
};

}  // namespace circlet::opencl
