#include "options.h"

#include <cstdio>
#include <cstdlib>
#include <iomanip>
#include <sstream>

#include "../tflite/xnnpack_options.h"
#include "base/error.h"
#include "litert/c/litert_opaque_options.h"
#include "litert/c/litert_options.h"
#include "status.h"

namespace {

using circlet::litert_c::Get;

constexpr int kReferenceKernels = 1;  // Of "kernel_mode".
constexpr int kFloat16 = 1;           // Of "precision".

// LiteRT's helpers write a payload as lines of `key = value`. Empty if the key is not set.
std::string Setting(LiteRtOpaqueOptions list, const char* identifier, std::string_view key) {
  void* payload = nullptr;
  if (LiteRtFindOpaqueOptionsData(list, identifier, &payload) != kLiteRtStatusOk) return "";
  std::istringstream lines(static_cast<const char*>(payload));
  for (std::string name, value; std::getline(lines >> std::ws, name, '=') >> std::quoted(value);) {
    if (name.substr(0, name.find(' ')) == key) return value;
  }
  return "";
}

int Number(const std::string& text) {
  return static_cast<int>(std::strtol(text.c_str(), nullptr, 0));
}

}  // namespace

circlet::CompileOptions LiteRtOptionsT::ToCompileOptions() const {
  const bool cpu = accelerators & kLiteRtHwAcceleratorCpu;
  const bool gpu = accelerators & kLiteRtHwAcceleratorGpu;
  circlet::RequireArgument(accelerators != kLiteRtHwAcceleratorNone, "no accelerator is chosen");
  circlet::RequireSupported(cpu || gpu, "circlet has no back end for an NPU");
  if (accelerators & kLiteRtHwAcceleratorNpu) std::fputs("WARNING: circlet uses no NPU\n", stderr);
  const auto xnnpack = [&](std::string_view key) { return Setting(opaque, "xnnpack", key); };
  circlet::CompileOptions options;
  circlet::tflite_c::ApplyXnnpackOptions(Number(xnnpack("num_threads")), Number(xnnpack("flags")),
                                         xnnpack("weight_cache_file_path"), options);
  if (gpu) options.backends.emplace_back("opencl");
  if (cpu)
    options.backends.emplace_back(Number(xnnpack("kernel_mode")) == kReferenceKernels ? "ref"
                                                                                      : "cpu");
  if (gpu && Number(Setting(opaque, "gpu_options", "precision")) == kFloat16) {
    options.precision = circlet::Precision::kFast;
  }
  return options;
}

LiteRtStatus LiteRtCreateOptions(LiteRtOptions* options) {
  return Get(options, options, [](auto&) { return new LiteRtOptionsT(); });
}

void LiteRtDestroyOptions(LiteRtOptions options) { delete options; }

LiteRtStatus LiteRtSetOptionsHardwareAccelerators(LiteRtOptions options,
                                                  LiteRtHwAcceleratorSet accelerators) {
  constexpr int kAll = kLiteRtHwAcceleratorCpu | kLiteRtHwAcceleratorGpu | kLiteRtHwAcceleratorNpu;
  if (options == nullptr || (accelerators & ~kAll) != 0) return kLiteRtStatusErrorInvalidArgument;
  options->accelerators = accelerators;
  return kLiteRtStatusOk;
}

LiteRtStatus LiteRtGetOptionsHardwareAccelerators(LiteRtOptions options,
                                                  LiteRtHwAcceleratorSet* accelerators) {
  return Get(options, accelerators, [](auto& owner) { return owner.accelerators; });
}

LiteRtStatus LiteRtAddOpaqueOptions(LiteRtOptions options, LiteRtOpaqueOptions opaque) {
  return LiteRtAppendOpaqueOptions(options ? &options->opaque : nullptr, opaque);
}

LiteRtStatus LiteRtGetOpaqueOptions(LiteRtOptions options, LiteRtOpaqueOptions* opaque) {
  return Get(options, opaque, [](auto& owner) { return owner.opaque; });
}

LiteRtStatus LiteRtCreateOpaqueOptions(const char* identifier, void* payload,
                                       void (*destroy_payload)(void*),
                                       LiteRtOpaqueOptions* options) {
  return Get(payload ? identifier : nullptr, options, [&](char) {
    return new LiteRtOpaqueOptionsT{identifier, payload, destroy_payload};
  });
}

void LiteRtDestroyOpaqueOptions(LiteRtOpaqueOptions options) { delete options; }

LiteRtStatus LiteRtAppendOpaqueOptions(LiteRtOpaqueOptions* list, LiteRtOpaqueOptions appended) {
  if (list == nullptr || appended == nullptr) return kLiteRtStatusErrorInvalidArgument;
  while (*list != nullptr) list = &(*list)->next;
  *list = appended;
  return kLiteRtStatusOk;
}

LiteRtStatus LiteRtGetNextOpaqueOptions(LiteRtOpaqueOptions* options) {
  return Get(options ? *options : nullptr, options, [](auto& item) { return item.next; });
}

LiteRtStatus LiteRtGetOpaqueOptionsIdentifier(LiteRtOpaqueOptions options,
                                              const char** identifier) {
  return Get(options, identifier, [](auto& item) { return item.identifier.c_str(); });
}

LiteRtStatus LiteRtGetOpaqueOptionsData(LiteRtOpaqueOptions options, void** payload) {
  return Get(options, payload, [](auto& item) { return item.payload; });
}

LiteRtStatus LiteRtFindOpaqueOptionsData(LiteRtOpaqueOptions list, const char* identifier,
                                         void** payload) {
  if (list == nullptr || identifier == nullptr) return kLiteRtStatusErrorInvalidArgument;
  while (list != nullptr && list->identifier != identifier) list = list->next;
  return list ? LiteRtGetOpaqueOptionsData(list, payload) : kLiteRtStatusErrorNotFound;
}
