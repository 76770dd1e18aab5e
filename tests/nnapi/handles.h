#pragma once

#include <android/NeuralNetworks.h>

namespace circlet::test {

// Owns an object of the C API. `out()` is for the function that makes it.
template <typename T, void (*kFree)(T*)>
class Handle {
 public:
  Handle() = default;
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { Reset(); }

  operator T*() const { return object_; }

  T** out() {
    Reset();
    return &object_;
  }

  void Reset() {
    kFree(object_);
    object_ = nullptr;
  }

 private:
  T* object_ = nullptr;
};

using BurstHandle = Handle<ANeuralNetworksBurst, ANeuralNetworksBurst_free>;
using CompilationHandle = Handle<ANeuralNetworksCompilation, ANeuralNetworksCompilation_free>;
using DescHandle = Handle<ANeuralNetworksMemoryDesc, ANeuralNetworksMemoryDesc_free>;
using EventHandle = Handle<ANeuralNetworksEvent, ANeuralNetworksEvent_free>;
using ExecutionHandle = Handle<ANeuralNetworksExecution, ANeuralNetworksExecution_free>;
using MemoryHandle = Handle<ANeuralNetworksMemory, ANeuralNetworksMemory_free>;
using ModelHandle = Handle<ANeuralNetworksModel, ANeuralNetworksModel_free>;

}  // namespace circlet::test
