// The C functions of executions.

#include <algorithm>
#include <future>
#include <utility>

#include "compilation.h"
#include "execution.h"
#include "status.h"

// A run in progress shares it, so the caller may free the handle at any time.
struct ANeuralNetworksExecution {
  std::shared_ptr<circlet::nnapi::Execution> execution;
};

namespace circlet::nnapi {
namespace {

Execution& Of(const ANeuralNetworksExecution* handle) {
  RequirePointers(handle);
  return *handle->execution;
}

std::chrono::nanoseconds Nanoseconds(uint64_t count) {
  return std::chrono::nanoseconds(std::min<uint64_t>(count, INT64_MAX));
}

void SetBuffer(ANeuralNetworksExecution* execution, bool is_output, int32_t index,
               const ANeuralNetworksOperandType* type, const void* buffer, size_t length) {
  RequireArray(buffer, length);
  Of(execution).SetBuffer(is_output, index, type,
                          {static_cast<std::byte*>(const_cast<void*>(buffer)), length});
}

ANeuralNetworksEvent* Start(const char* name, const std::shared_ptr<Execution>& execution,
                            const std::vector<ANeuralNetworksEvent>& dependencies,
                            std::chrono::nanoseconds timeout) {
  auto event = std::make_unique<ANeuralNetworksEvent>();
  execution->Begin();
  try {
    // It lets go of the dependencies, so that a chain of runs does not keep all that went before.
    event->result = std::async(std::launch::async, [=, waited = dependencies]() mutable {
      return Guard(name, [&] { execution->Compute(std::exchange(waited, {}), timeout); });
    });
  } catch (...) {
    execution->Abandon();
    throw;
  }
  return event.release();
}

void RequireFit(const Port& output) {
  if (output.too_small) {
    throw Refusal(ANEURALNETWORKS_OUTPUT_INSUFFICIENT_SIZE, "the output did not fit");
  }
}

}  // namespace

extern "C" {

uint64_t ANeuralNetworks_getDefaultLoopTimeout() { return kDefaultLoopTimeout.count(); }

uint64_t ANeuralNetworks_getMaximumLoopTimeout() { return kMaxLoopTimeout.count(); }

int ANeuralNetworksExecution_create(ANeuralNetworksCompilation* compilation,
                                    ANeuralNetworksExecution** execution) {
  return Guard(__func__, [&] {
    ClearResult(execution);
    RequirePointers(compilation);
    *execution = new ANeuralNetworksExecution{std::make_shared<Execution>(compilation->Finished())};
  });
}

int ANeuralNetworksExecution_setReusable(ANeuralNetworksExecution* execution, bool reusable) {
  return Guard(__func__, [&] { Of(execution).settings().reusable = reusable; });
}

int ANeuralNetworksExecution_enableInputAndOutputPadding(ANeuralNetworksExecution* execution,
                                                         bool enable) {
  return Guard(__func__, [&] {
    RequireState(!Of(execution).has_buffers(), "an input or an output has been set");
    Of(execution).settings().padded = enable;
  });
}

int ANeuralNetworksExecution_setMeasureTiming(ANeuralNetworksExecution* execution, bool measure) {
  return Guard(__func__, [&] { Of(execution).settings().measured = measure; });
}

int ANeuralNetworksExecution_setTimeout(ANeuralNetworksExecution* execution, uint64_t duration) {
  return Guard(__func__, [&] { Of(execution).settings().timeout = Nanoseconds(duration); });
}

int ANeuralNetworksExecution_setLoopTimeout(ANeuralNetworksExecution* execution,
                                            uint64_t duration) {
  return Guard(__func__, [&] {
    Of(execution).settings().loop_timeout =
        std::clamp(Nanoseconds(duration), Nanoseconds(1), kMaxLoopTimeout);
  });
}

int ANeuralNetworksExecution_setInput(ANeuralNetworksExecution* execution, int32_t index,
                                      const ANeuralNetworksOperandType* type, const void* buffer,
                                      size_t length) {
  return Guard(__func__, [&] { SetBuffer(execution, false, index, type, buffer, length); });
}

int ANeuralNetworksExecution_setOutput(ANeuralNetworksExecution* execution, int32_t index,
                                       const ANeuralNetworksOperandType* type, void* buffer,
                                       size_t length) {
  return Guard(__func__, [&] { SetBuffer(execution, true, index, type, buffer, length); });
}

int ANeuralNetworksExecution_setInputFromMemory(ANeuralNetworksExecution* execution, int32_t index,
                                                const ANeuralNetworksOperandType* type,
                                                const ANeuralNetworksMemory* memory, size_t offset,
                                                size_t length) {
  return Guard(__func__, [&] {
    RequirePointers(memory);
    Of(execution).SetMemory(false, index, type, memory->memory, offset, length);
  });
}

int ANeuralNetworksExecution_setOutputFromMemory(ANeuralNetworksExecution* execution, int32_t index,
                                                 const ANeuralNetworksOperandType* type,
                                                 const ANeuralNetworksMemory* memory, size_t offset,
                                                 size_t length) {
  return Guard(__func__, [&] {
    RequirePointers(memory);
    Of(execution).SetMemory(true, index, type, memory->memory, offset, length);
  });
}

int ANeuralNetworksExecution_compute(ANeuralNetworksExecution* execution) {
  return Guard(__func__, [&] {
    Of(execution).Begin();
    Of(execution).Compute();
  });
}

// Every execution reuses an idle session, so a burst has nothing more to keep.
int ANeuralNetworksExecution_burstCompute(ANeuralNetworksExecution* execution,
                                          ANeuralNetworksBurst* burst) {
  const int refused = Guard(__func__, [&] {
    RequirePointers(burst);
    RequireArgument(&Of(execution).program() == burst->program.get(),
                    "the burst is of another compilation");
    RequireState(!burst->busy.exchange(true), "another execution is using the burst");
  });
  if (refused != ANEURALNETWORKS_NO_ERROR) return refused;
  const int result = ANeuralNetworksExecution_compute(execution);
  burst->busy = false;
  return result;
}

int ANeuralNetworksExecution_startCompute(ANeuralNetworksExecution* execution,
                                          ANeuralNetworksEvent** event) {
  return Guard(__func__, [&, name = __func__] {
    ClearResult(event);
    RequirePointers(execution);
    *event = Start(name, execution->execution, {}, {});
  });
}

int ANeuralNetworksExecution_startComputeWithDependencies(
    ANeuralNetworksExecution* execution, const ANeuralNetworksEvent* const* dependencies,
    uint32_t num_dependencies, uint64_t duration, ANeuralNetworksEvent** event) {
  return Guard(__func__, [&, name = __func__] {
    ClearResult(event);
    RequirePointers(execution);
    RequireArray(dependencies, num_dependencies);
    std::vector<ANeuralNetworksEvent> events;
    for (const ANeuralNetworksEvent* dependency : std::span(dependencies, num_dependencies)) {
      RequirePointers(dependency);
      events.push_back(*dependency);
    }
    *event = Start(name, execution->execution, events, Nanoseconds(duration));
  });
}

int ANeuralNetworksExecution_getOutputOperandRank(ANeuralNetworksExecution* execution,
                                                  int32_t index, uint32_t* rank) {
  return Guard(__func__, [&] {
    RequirePointers(rank);
    const Port& output = Of(execution).Result(index);
    *rank = static_cast<uint32_t>(output.shape.rank());
    RequireFit(output);
  });
}

int ANeuralNetworksExecution_getOutputOperandDimensions(ANeuralNetworksExecution* execution,
                                                        int32_t index, uint32_t* dimensions) {
  return Guard(__func__, [&] {
    RequirePointers(dimensions);
    const Port& output = Of(execution).Result(index);
    RequireArgument(output.shape.rank() > 0, "output {} is a scalar", index);
    std::copy_n(output.shape.dims().begin(), output.shape.rank(), dimensions);
    RequireFit(output);
  });
}

int ANeuralNetworksExecution_getDuration(const ANeuralNetworksExecution* execution,
                                         int32_t durationCode, uint64_t* duration) {
  return Guard(__func__, [&] {
    RequirePointers(execution, duration);
    RequireArgument(durationCode >= ANEURALNETWORKS_DURATION_ON_HARDWARE &&
                        durationCode <= ANEURALNETWORKS_FENCED_DURATION_IN_DRIVER,
                    "there is no duration code {}", durationCode);
    *duration = Of(execution).Duration();
  });
}

void ANeuralNetworksExecution_free(ANeuralNetworksExecution* execution) { delete execution; }

}  // extern "C"
}  // namespace circlet::nnapi
