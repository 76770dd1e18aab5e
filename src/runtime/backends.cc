#include "runtime/backends.h"

#include "backends/ref/ref_backend.h"
#ifdef CIRCLET_HAS_CPU
#include "backends/cpu/cpu_backend.h"
#endif

namespace circlet {

BackendRegistry& Backends() {
  // Never destroyed: sessions in static storage, and drivers' own threads, may outlive main.
  static BackendRegistry* const registry = [] {
    auto made = std::make_unique<BackendRegistry>();
#ifdef CIRCLET_HAS_CPU
    made->AddBuiltIn("cpu", cpu::MakeBackend());
#endif
    made->AddBuiltIn("ref", ref::MakeBackend());
    return made.release();
  }();
  return *registry;
}

}  // namespace circlet
