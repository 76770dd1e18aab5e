#include "device.h"

#include <algorithm>

#include "model.h"
#include "runtime/backends.h"
#include "status.h"

struct ANeuralNetworksDevice {
  std::string backend;
  int32_t type;
};

namespace circlet::nnapi {
namespace {

// The level whose functions are all here. Later ones add types to some operations.
constexpr int64_t kFeatureLevel = ANEURALNETWORKS_FEATURE_LEVEL_5;

// A back end does not say what kind of hardware it uses, so only our own have a type.
int32_t TypeOf(const std::string& id) {
  if (Backends().IsBuiltIn(id) || id == "acl_neon") return ANEURALNETWORKS_DEVICE_CPU;
  return id == "opencl" ? ANEURALNETWORKS_DEVICE_GPU : ANEURALNETWORKS_DEVICE_UNKNOWN;
}

const std::vector<ANeuralNetworksDevice>& Devices() {
  static const auto devices = [] {
    std::vector<ANeuralNetworksDevice> ready;
    for (const std::string& id : Backends().Ids()) {
      if (Backends().Open(id).state == BackendStatus::State::kReady) {
        ready.push_back({id, TypeOf(id)});
      }
    }
    return ready;
  }();
  return devices;
}

}  // namespace

std::vector<std::string> BackendsOf(const ANeuralNetworksDevice* const* devices, uint32_t count) {
  RequirePointers(devices);
  RequireArgument(count > 0, "the list of devices is empty");
  std::vector<std::string> ids;
  for (const ANeuralNetworksDevice* device : std::span(devices, count)) {
    RequirePointers(device);
    RequireArgument(std::count(ids.begin(), ids.end(), device->backend) == 0,
                    "device '{}' is listed twice", device->backend);
    ids.push_back(device->backend);
  }
  return ids;
}

extern "C" {

int64_t ANeuralNetworks_getRuntimeFeatureLevel() { return kFeatureLevel; }

int ANeuralNetworks_getDeviceCount(uint32_t* numDevices) {
  return Guard(__func__, [&] {
    RequirePointers(numDevices);
    *numDevices = static_cast<uint32_t>(Devices().size());
  });
}

int ANeuralNetworks_getDevice(uint32_t devIndex, ANeuralNetworksDevice** device) {
  return Guard(__func__, [&] {
    ClearResult(device);
    RequireArgument(devIndex < Devices().size(), "there is no device {}: there are {}", devIndex,
                    Devices().size());
    *device = const_cast<ANeuralNetworksDevice*>(&Devices()[devIndex]);
  });
}

int ANeuralNetworksDevice_getName(const ANeuralNetworksDevice* device, const char** name) {
  return Guard(__func__, [&] {
    RequirePointers(device, name);
    *name = device->backend.c_str();
  });
}

int ANeuralNetworksDevice_getType(const ANeuralNetworksDevice* device, int32_t* type) {
  return Guard(__func__, [&] {
    RequirePointers(device, type);
    *type = device->type;
  });
}

int ANeuralNetworksDevice_getVersion(const ANeuralNetworksDevice* device, const char** version) {
  return Guard(__func__, [&] {
    RequirePointers(device, version);
    *version = CIRCLET_DEVICE_VERSION;
  });
}

int ANeuralNetworksDevice_getFeatureLevel(const ANeuralNetworksDevice* device,
                                          int64_t* featureLevel) {
  return Guard(__func__, [&] {
    RequirePointers(device, featureLevel);
    *featureLevel = kFeatureLevel;
  });
}

// A device that is listed is ready.
int ANeuralNetworksDevice_wait(const ANeuralNetworksDevice* device) {
  return Guard(__func__, [&] { RequirePointers(device); });
}

// What a back end declines goes to the next, and `ref` runs everything.
int ANeuralNetworksModel_getSupportedOperationsForDevices(
    const ANeuralNetworksModel* model, const ANeuralNetworksDevice* const* devices,
    uint32_t numDevices, bool* supportedOps) {
  return Guard(__func__, [&] {
    RequirePointers(model, supportedOps);
    BackendsOf(devices, numDevices);
    std::fill_n(supportedOps, model->Finished()->operations.size(), true);
  });
}

}  // extern "C"
}  // namespace circlet::nnapi
