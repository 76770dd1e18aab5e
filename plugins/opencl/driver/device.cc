#include "driver/device.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

#include "circlet/error.h"
#include "text.h"

namespace circlet::opencl {
namespace {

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

// NVIDIA's tensor cores, from Ampere on.
bool HasMatrixInstructions(cl_device_id device) {
  constexpr cl_device_info kComputeCapability = 0x4000;
  return Text(device, CL_DEVICE_EXTENSIONS).find("cl_nv_device_attribute_query") !=
             std::string::npos &&
         Text(device, CL_DEVICE_VERSION).find("CUDA") != std::string::npos &&
         Info<cl_uint>(device, kComputeCapability) >= 8;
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
      has_fma_((Info<cl_device_fp_config>(id, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_FMA) != 0),
      has_matrix_instructions_(HasMatrixInstructions(id)),
      largest_allocation_(
          std::min<cl_ulong>(Info<cl_ulong>(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE), SIZE_MAX)),
      largest_group_(Info<size_t>(id, CL_DEVICE_MAX_WORK_GROUP_SIZE)),
      compute_units_(Info<cl_uint>(id, CL_DEVICE_MAX_COMPUTE_UNITS)),
      local_bytes_(Info<cl_ulong>(id, CL_DEVICE_LOCAL_MEM_SIZE)),
      context_(Create("open the device", cl().CreateContext, nullptr, 1, &id, nullptr, nullptr)),
      queue_(NewQueue()) {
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

void Device::Commit(cl_mem memory) const {
  const std::byte zero{};
  Check(cl().EnqueueWriteBuffer(queue_.get(), memory, CL_TRUE, 0, 1, &zero, 0, nullptr, nullptr),
        "allocate memory");
}

}  // namespace circlet::opencl
