#include "driver/device.h"

#include <algorithm>
#include <vector>

#include "circlet/error.h"
#include "text.h"

namespace circlet::opencl {
namespace {

// A process that meets ever new shapes must not keep every program. Kernels hold on to their own.
constexpr size_t kProgramsKept = 512;

// The answer of one of the clGet...Info functions, as a list of T.
template <typename T, typename Function, typename... Args>
std::vector<T> Ask(Function function, Args... arguments) {
  size_t bytes = 0;
  Check(function(arguments..., 0, nullptr, &bytes), "query the driver");
  std::vector<T> values(std::max<size_t>(1, bytes / sizeof(T)));
  Check(function(arguments..., bytes, values.data(), nullptr), "query the driver");
  return values;
}

template <typename T>
T Info(cl_device_id device, cl_device_info what) {
  return Ask<T>(cl().GetDeviceInfo, device, what)[0];
}

std::string Text(cl_device_id device, cl_device_info what) {
  return Ask<char>(cl().GetDeviceInfo, device, what).data();
}

bool IsGpu(cl_device_id device) {
  return (Info<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
}

// The loader reports no platforms, and a platform no devices, as errors.
std::vector<cl_device_id> AllDevices() {
  constexpr cl_uint kMost = 64;
  std::vector<cl_device_id> all;
  cl_platform_id platforms[kMost];
  cl_uint platform_count = 0;
  if (cl().GetPlatformIDs(kMost, platforms, &platform_count) != CL_SUCCESS) platform_count = 0;
  for (cl_uint i = 0; i < std::min(platform_count, kMost); ++i) {
    cl_device_id devices[kMost];
    cl_uint count = 0;
    if (cl().GetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, kMost, devices, &count) != CL_SUCCESS)
      continue;
    all.insert(all.end(), devices, devices + std::min(count, kMost));
  }
  if (all.empty())
    throw Error(ErrorCode::kBackendUnavailable, "no OpenCL driver with a device is installed");
  return all;
}

cl_device_id Choose(const std::string& choice) {
  const std::vector<cl_device_id> all = AllDevices();
  if (choice.empty()) {
    const auto gpu = std::find_if(all.begin(), all.end(), IsGpu);
    return gpu != all.end() ? *gpu : all[0];
  }
  const bool by_position =
      choice.size() <= 2 && choice.find_first_not_of("0123456789") == std::string::npos;
  std::string listing;
  for (size_t i = 0; i < all.size(); ++i) {
    const std::string name = Text(all[i], CL_DEVICE_NAME);
    if (by_position ? choice == Cat(i) : name.find(choice) != std::string::npos) return all[i];
    listing += Cat(i == 0 ? "" : ", ", i, ": ", name);
  }
  throw Error(ErrorCode::kInvalidArgument,
              Cat("there is no device '", choice, "'; there are ", listing));
}

}  // namespace

Device& Device::Open(const std::string& choice) {
  static std::mutex mutex;
  static auto& opened = *new std::map<cl_device_id, Device*>();
  const std::lock_guard lock(mutex);
  cl_device_id id = Choose(choice);
  try {
    if (opened[id] == nullptr) opened[id] = new Device(id);
  } catch (const Error& error) {
    throw Error(ErrorCode::kBackendUnavailable, error.what());
  }
  return *opened[id];
}

std::string Device::DefaultName() { return Text(Choose(""), CL_DEVICE_NAME); }

Device::Device(cl_device_id id)
    : id_(id),
      name_(Text(id, CL_DEVICE_NAME)),
      identity_(
          Cat(name_, "\n", Text(id, CL_DEVICE_VERSION), "\n", Text(id, CL_DRIVER_VERSION), "\n")),
      is_gpu_(IsGpu(id)),
      divides_exactly_((Info<cl_device_fp_config>(id, CL_DEVICE_SINGLE_FP_CONFIG) &
                        CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0),
      compute_units_(Info<cl_uint>(id, CL_DEVICE_MAX_COMPUTE_UNITS)),
      local_bytes_(Info<cl_ulong>(id, CL_DEVICE_LOCAL_MEM_SIZE)),
      context_(Create("open the device", cl().CreateContext, nullptr, 1, &id, nullptr, nullptr)) {
  std::copy_n(Ask<size_t>(cl().GetDeviceInfo, id, CL_DEVICE_MAX_WORK_ITEM_SIZES).begin(), 3,
              max_items_);
}

size_t Device::MaxGroupSize(cl_kernel kernel) const {
  size_t size = 0;
  Check(cl().GetKernelWorkGroupInfo(kernel, id_, CL_KERNEL_WORK_GROUP_SIZE, sizeof size, &size,
                                    nullptr),
        "query a kernel");
  return size;
}

Owned<cl_command_queue> Device::NewQueue(cl_command_queue_properties properties) const {
  return Create("make a queue", cl().CreateCommandQueue, context_.get(), id_, properties);
}

Owned<cl_mem> Device::Allocate(size_t bytes, cl_mem_flags flags, const void* contents) const {
  ++allocations_;
  return Create(Cat("allocate ", bytes, " bytes"), cl().CreateBuffer, context_.get(),
                flags | (contents ? CL_MEM_COPY_HOST_PTR : 0), bytes, const_cast<void*>(contents));
}

Owned<cl_kernel> Device::Compile(const std::string& source, const DiskCache& cache) {
  const std::lock_guard lock(mutex_);
  if (programs_.size() >= kProgramsKept) programs_.clear();
  Owned<cl_program>& program = programs_[source];
  if (!program) program = Build(source, cache);
  return Create("make a kernel", cl().CreateKernel, program.get(), "run");
}

// Null if the driver no longer takes the binary.
Owned<cl_program> Device::Load(const std::string& binary, const char* flags) const {
  const size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  Owned<cl_program> program(
      cl().CreateProgramWithBinary(context_.get(), 1, &id_, &size, &bytes, nullptr, nullptr));
  if (program && cl().BuildProgram(program.get(), 1, &id_, flags, nullptr, nullptr) != CL_SUCCESS)
    return nullptr;
  return program;
}

Owned<cl_program> Device::Build(const std::string& source, const DiskCache& cache) const {
  const char* flags = divides_exactly_ ? "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt"
                                       : "-cl-std=CL1.2 -w";
  const std::string key = Cat("program\n", identity_, flags, "\n", source);
  if (const auto binary = cache.Find(key)) {
    if (Owned<cl_program> program = Load(*binary, flags)) return program;
  }
  const char* text = source.c_str();
  Owned<cl_program> program =
      Create("make a program", cl().CreateProgramWithSource, context_.get(), 1, &text, nullptr);
  if (const cl_int status = cl().BuildProgram(program.get(), 1, &id_, flags, nullptr, nullptr);
      status != CL_SUCCESS) {
    throw Error(
        ErrorCode::kUnsupported,
        Cat(name_, " could not build a kernel (OpenCL error ", status, "): ",
            Ask<char>(cl().GetProgramBuildInfo, program.get(), id_, CL_PROGRAM_BUILD_LOG).data()));
  }
  if (!cache.enabled()) return program;
  std::string binary(Ask<size_t>(cl().GetProgramInfo, program.get(), CL_PROGRAM_BINARY_SIZES)[0],
                     '\0');
  char* target = binary.data();
  if (!binary.empty() && cl().GetProgramInfo(program.get(), CL_PROGRAM_BINARIES, sizeof target,
                                             &target, nullptr) == CL_SUCCESS) {
    cache.Store(key, binary);
  }
  return program;
}

}  // namespace circlet::opencl
