#include "driver/programs.h"

#include <algorithm>
#include <string_view>

#include "circlet/error.h"
#include "driver/device.h"
#include "parallel.h"
#include "sources.h"
#include "text.h"

namespace circlet::opencl {
namespace {

// A process that meets ever new shapes must not keep every kernel. Those in use keep their program.
constexpr size_t kKernelsKept = 2048;

// Null if the driver no longer takes the binary.
Owned<cl_program> Load(const Device& device, const std::string& binary, const char* flags) {
  cl_device_id id = device.id();
  const size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  Owned<cl_program> program(
      cl().CreateProgramWithBinary(device.context(), 1, &id, &size, &bytes, nullptr, nullptr));
  if (program && cl().BuildProgram(program.get(), 1, &id, flags, nullptr, nullptr) != CL_SUCCESS)
    return nullptr;
  return program;
}

// Empty if the driver gives none.
std::string BinaryOf(cl_program program) {
  std::string binary(Ask<size_t>(cl().GetProgramInfo, program, CL_PROGRAM_BINARY_SIZES)[0], '\0');
  char* target = binary.data();
  const cl_int status =
      cl().GetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof target, &target, nullptr);
  return status == CL_SUCCESS ? binary : "";
}

}  // namespace

Owned<cl_kernel> BuiltKernel::Instantiate() const {
  if (!program) throw Error(ErrorCode::kUnsupported, failure);
  return Create("make a kernel", cl().CreateKernel, program.get(), name.c_str());
}

std::vector<BuiltKernel> Programs::Build(std::span<const KernelSource> sources,
                                         const DiskCache& cache) {
  const std::lock_guard lock(mutex_);
  if (built_.size() >= kKernelsKept) built_.clear();
  std::map<std::string_view, const KernelSource*> missing;
  for (const KernelSource& source : sources) {
    if (!built_.contains(source.text)) missing.emplace(source.text, &source);
  }
  std::vector<Bundle> bundles(std::min(missing.size(), UsableCores()));
  size_t next = 0;
  for (const auto& [text, source] : missing) bundles[next++ % bundles.size()].push_back(source);
  std::vector<std::vector<BuiltKernel>> results(bundles.size());
  InParallel(bundles.size(), [&](size_t i) { results[i] = BuildBundle(bundles[i], cache); });
  for (size_t i = 0; i < bundles.size(); ++i) {
    for (size_t j = 0; j < bundles[i].size(); ++j) built_[bundles[i][j]->text] = results[i][j];
  }
  if (!bundles.empty()) cache.Trim();
  std::vector<BuiltKernel> kernels;
  for (const KernelSource& source : sources) kernels.push_back(built_.at(source.text));
  return kernels;
}

std::vector<BuiltKernel> Programs::BuildBundle(const Bundle& bundle, const DiskCache& cache) const {
  std::string text = source::common;
  for (const KernelSource* source : bundle) text += source->text;
  std::vector<BuiltKernel> kernels;
  try {
    const decltype(BuiltKernel::program) program = BuildProgram(text, cache);
    for (const KernelSource* source : bundle) kernels.push_back({program, source->name});
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnsupported) throw;
    if (bundle.size() == 1) return {{.failure = error.what()}};
    for (const KernelSource* source : bundle) kernels.push_back(BuildBundle({source}, cache)[0]);
  }
  return kernels;
}

Owned<cl_program> Programs::BuildProgram(const std::string& text, const DiskCache& cache) const {
  const std::string flags =
      Cat("-cl-std=CL1.2 -w -DDEVICE_HAS_FMA=", device_.has_fma(),
          device_.divides_exactly() ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
  const std::string key = Cat("program\n", device_.identity(), flags, "\n", text);
  if (const auto binary = cache.Find(key)) {
    if (Owned<cl_program> program = Load(device_, *binary, flags.c_str())) return program;
  }
  cl_device_id id = device_.id();
  const char* characters = text.c_str();
  Owned<cl_program> program = Create("make a program", cl().CreateProgramWithSource,
                                     device_.context(), 1, &characters, nullptr);
  if (const cl_int status =
          cl().BuildProgram(program.get(), 1, &id, flags.c_str(), nullptr, nullptr);
      status != CL_SUCCESS) {
    throw Error(
        ErrorCode::kUnsupported,
        Cat(device_.name(), " could not build a kernel (OpenCL error ", status, "): ",
            Ask<char>(cl().GetProgramBuildInfo, program.get(), id, CL_PROGRAM_BUILD_LOG).data()));
  }
  if (const std::string binary = cache.enabled() ? BinaryOf(program.get()) : ""; !binary.empty()) {
    cache.Store(key, binary);
  }
  return program;
}

}  // namespace circlet::opencl
