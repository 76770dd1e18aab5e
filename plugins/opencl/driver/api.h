#pragma once

// OpenCL 1.2, found at run time, so that a machine without the library gets a reason and a
// fall back in place of a plug-in that does not load.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <algorithm>
#include <memory>
#include <string_view>
#include <vector>

namespace circlet::opencl {

// clang-format off
#define CIRCLET_OPENCL_FUNCTIONS(X) \
  X(GetPlatformIDs) X(GetDeviceIDs) X(GetDeviceInfo) X(CreateContext) X(ReleaseContext) \
  X(CreateCommandQueue) X(ReleaseCommandQueue) X(Flush) X(Finish) \
  X(CreateBuffer) X(ReleaseMemObject) X(EnqueueWriteBuffer) X(EnqueueReadBuffer) \
  X(EnqueueMapBuffer) X(EnqueueUnmapMemObject) \
  X(CreateProgramWithSource) X(CreateProgramWithBinary) X(BuildProgram) X(GetProgramInfo) \
  X(GetProgramBuildInfo) X(ReleaseProgram) \
  X(CreateKernel) X(ReleaseKernel) X(SetKernelArg) X(GetKernelWorkGroupInfo) \
  X(EnqueueNDRangeKernel) X(GetEventProfilingInfo) X(ReleaseEvent)
// clang-format on

struct Api {
#define CIRCLET_DECLARE(name) decltype(&::cl##name) name;
  CIRCLET_OPENCL_FUNCTIONS(CIRCLET_DECLARE)
#undef CIRCLET_DECLARE
};

const Api& cl();  // Throws kBackendUnavailable if there is no library.

// Throws unless `status` is success. `doing` completes "could not ...".
void Check(cl_int status, std::string_view doing);

// The answer of one of the clGet...Info functions, as a list of T.
template <typename T, typename Function, typename... Args>
std::vector<T> Ask(Function function, Args... arguments) {
  size_t bytes = 0;
  Check(function(arguments..., 0, nullptr, &bytes), "query the driver");
  std::vector<T> values(std::max<size_t>(1, bytes / sizeof(T)));
  Check(function(arguments..., bytes, values.data(), nullptr), "query the driver");
  return values;
}

struct Releaser {
  void operator()(cl_context context) const { cl().ReleaseContext(context); }
  void operator()(cl_command_queue queue) const { cl().ReleaseCommandQueue(queue); }
  void operator()(cl_mem memory) const { cl().ReleaseMemObject(memory); }
  void operator()(cl_program program) const { cl().ReleaseProgram(program); }
  void operator()(cl_kernel kernel) const { cl().ReleaseKernel(kernel); }
  void operator()(cl_event event) const { cl().ReleaseEvent(event); }
};

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser>;

// Calls one of the clCreate functions, whose last parameter receives the status.
template <typename Function, typename... Args>
auto Create(std::string_view doing, Function function, Args... arguments) {
  cl_int status = CL_SUCCESS;
  const auto handle = function(arguments..., &status);
  Check(status, doing);
  return Owned<std::remove_const_t<decltype(handle)>>(handle);
}

}  // namespace circlet::opencl
