#include "device.h"

#include <arm_compute/core/CL/CLHelpers.h>
#include <arm_compute/runtime/CL/CLScheduler.h>
#include <dlfcn.h>

#include <cstring>
#include <mutex>

namespace circlet::acl {
namespace {

// ACL is written for Mali, and insists on work groups that need not divide the range. On other
// devices we say that they exist, and let the driver choose the groups where they would be needed.
// That is safe because none of the kernels that we use has local memory.
void EmulateUnevenWorkGroups(arm::CLSymbols& symbols) {
  symbols.clGetDeviceInfo_ptr = [real = symbols.clGetDeviceInfo_ptr](
                                    cl_device_id device, cl_device_info what, size_t size,
                                    void* value, size_t* used) -> cl_int {
    if (what != CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT)
      return real(device, what, size, value, used);
    if (value && size >= sizeof(cl_bool)) *static_cast<cl_bool*>(value) = CL_TRUE;
    if (used) *used = sizeof(cl_bool);
    return CL_SUCCESS;
  };
  symbols.clEnqueueNDRangeKernel_ptr = [real = symbols.clEnqueueNDRangeKernel_ptr](
                                           cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                                           const size_t* offset, const size_t* global,
                                           const size_t* local, auto... events) {
    for (cl_uint i = 0; local && i < rank; ++i) {
      if (local[i] == 0 || global[i] % local[i] != 0) local = nullptr;
    }
    return real(queue, kernel, rank, offset, global, local, events...);
  };
}

// ACL's kernels define convert_ucharN_sat as itself, which undoes PoCL's own macro of that name.
void DropSelfDefinitions(std::string& source) {
  for (const std::string width : {"2", "3", "4", "8", "16"}) {
    const std::string name = "convert_uchar" + width + "_sat";
    const size_t begin = source.find("#define " + name + " ");
    if (begin != source.npos) source.erase(begin, source.find('\n', begin) - begin);
  }
}

void AdaptKernelSources(arm::CLSymbols& symbols) {
  symbols.clCreateProgramWithSource_ptr = [real = symbols.clCreateProgramWithSource_ptr](
                                              cl_context context, cl_uint count, const char** parts,
                                              const size_t* sizes, cl_int* error) {
    std::string source;
    for (cl_uint i = 0; i < count; ++i) {
      source.append(parts[i], sizes && sizes[i] ? sizes[i] : std::strlen(parts[i]));
    }
    DropSelfDefinitions(source);
    const char* text = source.c_str();
    return real(context, 1, &text, nullptr, error);
  };
  // Without -w, some drivers print the compiler's warnings. PoCL renames built-in functions with
  // macros, which also catch the names that ACL pastes together from them.
  static constexpr char kOptions[] = " -w -D_cl_tanh_op=tanh_op -D_cl_sqrt_op=sqrt_op";
  symbols.clBuildProgram_ptr = [real = symbols.clBuildProgram_ptr](
                                   cl_program program, cl_uint count, const cl_device_id* devices,
                                   const char* options, auto... callback) {
    const std::string all = std::string(options ? options : "") + kOptions;
    return real(program, count, devices, all.c_str(), callback...);
  };
}

constexpr char kNoDevice[] = "no OpenCL driver offers a device";

// ACL prints when it finds no library or no platform, so we look first, where it will.
void LoadDriver(arm::CLSymbols& symbols) {
  void* library = nullptr;
  for (const char* name : {"libOpenCL.so", "libGLES_mali.so", "libmali.so"}) {
    if (!library) library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
  }
  plugin::Require(library, "there is no libOpenCL.so, libGLES_mali.so or libmali.so");
  const auto list =
      reinterpret_cast<decltype(&clGetPlatformIDs)>(dlsym(library, "clGetPlatformIDs"));
  cl_uint count = 0;
  plugin::Require(
      list && list(0, nullptr, &count) == CL_SUCCESS && count > 0 && symbols.load_default(),
      kNoDevice);
}

// The first GPU or, if there is none, the first device of any kind.
cl::Device ChooseDevice() {
  constexpr cl_uint kMostPlatforms = 16;
  cl_platform_id platforms[kMostPlatforms];
  cl_uint count = 0;
  if (clGetPlatformIDs(kMostPlatforms, platforms, &count) != CL_SUCCESS) count = 0;
  for (const cl_device_type type : {CL_DEVICE_TYPE_GPU + 0u, CL_DEVICE_TYPE_ALL}) {
    for (cl_platform_id platform : std::span(platforms, std::min(count, kMostPlatforms))) {
      cl_device_id id = nullptr;
      if (clGetDeviceIDs(platform, type, 1, &id, nullptr) == CL_SUCCESS) return cl::Device(id);
    }
  }
  throw Error(ErrorCode::kBackendUnavailable, kNoDevice);
}

}  // namespace

std::string OpenDevice() {
  arm::CLSymbols& symbols = arm::CLSymbols::get();
  LoadDriver(symbols);
  cl::Device device = ChooseDevice();
  if (!arm::get_cl_non_uniform_work_group_supported(device) &&
      !arm::device_supports_extension(device, "cl_arm_non_uniform_work_group_size")) {
    EmulateUnevenWorkGroups(symbols);
  }
  AdaptKernelSources(symbols);
  cl::Context context(device);
  arm::CLScheduler::get().default_init_with_context(device, context);
  return device.getInfo<CL_DEVICE_NAME>();
}

void WithDevice(int, CircletRun*, const std::function<void()>& action) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  try {
    action();
  } catch (const cl::Error& error) {
    throw Error(
        ErrorCode::kBackendUnavailable,
        std::string(error.what()) + " failed with OpenCL error " + std::to_string(error.err()));
  }
}

bool CanMultiplyInt8() { return true; }

void Map(AclTensor& tensor) { tensor.map(); }
void Unmap(AclTensor& tensor) { tensor.unmap(); }

arm::Status Share(AclTensor& owner, AclTensor& tensor) {
  return tensor.allocator()->import_memory(owner.cl_buffer());
}

}  // namespace circlet::acl
