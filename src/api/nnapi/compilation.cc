#include "compilation.h"

#include "base/memory.h"
#include "device.h"
#include "status.h"

const std::shared_ptr<const circlet::nnapi::Program>& ANeuralNetworksCompilation::Finished() const {
  circlet::nnapi::RequireState(program != nullptr, "the compilation is not finished, or failed");
  return program;
}

namespace circlet::nnapi {
namespace {

constexpr int kEveryCore = 0;
// No kernel reads or writes past a tensor's end.
constexpr uint32_t kPreferredPadding = 1;

ANeuralNetworksCompilation* Create(const ANeuralNetworksModel& model,
                                   std::vector<std::string> backends) {
  CompileOptions options;
  options.backends = std::move(backends);
  options.threads = kEveryCore;
  return new ANeuralNetworksCompilation{model.Finished(), std::move(options)};
}

void RequireUnfinished(const ANeuralNetworksCompilation* compilation) {
  RequirePointers(compilation);
  RequireState(!compilation->finish_called, "the compilation is finished");
}

int Prefer(const char* name, const ANeuralNetworksCompilation* compilation, bool is_output,
           uint32_t index, uint32_t value, uint32_t* result) {
  return Guard(name, [&] {
    RequirePointers(compilation, result);
    compilation->Finished()->model().PortType(is_output, index);
    *result = value;
  });
}

}  // namespace

extern "C" {

int ANeuralNetworksCompilation_create(ANeuralNetworksModel* model,
                                      ANeuralNetworksCompilation** compilation) {
  return Guard(__func__, [&] {
    ClearResult(compilation);
    RequirePointers(model);
    *compilation = Create(*model, {});
  });
}

int ANeuralNetworksCompilation_createForDevices(ANeuralNetworksModel* model,
                                                const ANeuralNetworksDevice* const* devices,
                                                uint32_t numDevices,
                                                ANeuralNetworksCompilation** compilation) {
  return Guard(__func__, [&] {
    ClearResult(compilation);
    RequirePointers(model);
    *compilation = Create(*model, BackendsOf(devices, numDevices));
  });
}

int ANeuralNetworksCompilation_setPreference(ANeuralNetworksCompilation* compilation,
                                             int32_t preference) {
  return Guard(__func__, [&] {
    RequireUnfinished(compilation);
    RequireArgument(preference >= ANEURALNETWORKS_PREFER_LOW_POWER &&
                        preference <= ANEURALNETWORKS_PREFER_SUSTAINED_SPEED,
                    "there is no preference {}", preference);
    compilation->options.threads = preference == ANEURALNETWORKS_PREFER_LOW_POWER ? 1 : kEveryCore;
  });
}

// This and the next two are hints, which are checked and have no effect.
int ANeuralNetworksCompilation_setCaching(ANeuralNetworksCompilation* compilation,
                                          const char* cacheDir, const uint8_t* token) {
  return Guard(__func__, [&] {
    RequirePointers(cacheDir, token);
    RequireUnfinished(compilation);
  });
}

int ANeuralNetworksCompilation_setPriority(ANeuralNetworksCompilation* compilation, int priority) {
  return Guard(__func__, [&] {
    RequireUnfinished(compilation);
    RequireArgument(priority == ANEURALNETWORKS_PRIORITY_LOW ||
                        priority == ANEURALNETWORKS_PRIORITY_MEDIUM ||
                        priority == ANEURALNETWORKS_PRIORITY_HIGH,
                    "there is no priority {}", priority);
  });
}

int ANeuralNetworksCompilation_setTimeout(ANeuralNetworksCompilation* compilation,
                                          uint64_t /*duration*/) {
  return Guard(__func__, [&] { RequireUnfinished(compilation); });
}

int ANeuralNetworksCompilation_finish(ANeuralNetworksCompilation* compilation) {
  return Guard(__func__, [&] {
    RequireUnfinished(compilation);
    compilation->finish_called = true;
    try {
      compilation->program = std::make_shared<Program>(compilation->model, compilation->options);
    } catch (const Error& error) {
      throw FailureOf(error);
    }
  });
}

int ANeuralNetworksCompilation_getPreferredMemoryAlignmentForInput(
    const ANeuralNetworksCompilation* compilation, uint32_t index, uint32_t* alignment) {
  return Prefer(__func__, compilation, false, index, kAlignment, alignment);
}

int ANeuralNetworksCompilation_getPreferredMemoryPaddingForInput(
    const ANeuralNetworksCompilation* compilation, uint32_t index, uint32_t* padding) {
  return Prefer(__func__, compilation, false, index, kPreferredPadding, padding);
}

int ANeuralNetworksCompilation_getPreferredMemoryAlignmentForOutput(
    const ANeuralNetworksCompilation* compilation, uint32_t index, uint32_t* alignment) {
  return Prefer(__func__, compilation, true, index, kAlignment, alignment);
}

int ANeuralNetworksCompilation_getPreferredMemoryPaddingForOutput(
    const ANeuralNetworksCompilation* compilation, uint32_t index, uint32_t* padding) {
  return Prefer(__func__, compilation, true, index, kPreferredPadding, padding);
}

void ANeuralNetworksCompilation_free(ANeuralNetworksCompilation* compilation) {
  delete compilation;
}

int ANeuralNetworksBurst_create(ANeuralNetworksCompilation* compilation,
                                ANeuralNetworksBurst** burst) {
  return Guard(__func__, [&] {
    ClearResult(burst);
    RequirePointers(compilation);
    *burst = new ANeuralNetworksBurst{compilation->Finished()};
  });
}

void ANeuralNetworksBurst_free(ANeuralNetworksBurst* burst) { delete burst; }

}  // extern "C"
}  // namespace circlet::nnapi
