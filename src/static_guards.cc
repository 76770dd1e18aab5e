// The engine's own guards for the initialization of function-local statics, as the Itanium C++ ABI
// defines them. With the standard library's, the child of a fork waits for ever for a static that
// another thread of its parent was initializing. These note the process that is at work, so a child
// starts again. The engine does not export them, and no other library is affected.

#include <cxxabi.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>

namespace {

// Compiled code tests the first byte, or on Arm its lowest bit. The guards of 32-bit Arm have only
// three more, which hold the process id of the initializer: Linux's are below 2^22.
using Guard = std::atomic<uint32_t>;
static_assert(sizeof(Guard) <= sizeof(__cxxabiv1::__guard));
constexpr uint32_t kDone = 1;

Guard& GuardAt(__cxxabiv1::__guard* word) { return *reinterpret_cast<Guard*>(word); }

}  // namespace

namespace __cxxabiv1 {

extern "C" int __cxa_guard_acquire(__guard* word) {
  Guard& guard = GuardAt(word);
  const uint32_t self = static_cast<uint32_t>(getpid()) << 8;
  for (uint32_t state = guard; state != kDone; state = guard) {
    if (state != self && guard.compare_exchange_strong(state, self)) return 1;
    std::this_thread::sleep_for(std::chrono::microseconds(20));
  }
  return 0;
}

extern "C" void __cxa_guard_release(__guard* word) noexcept { GuardAt(word) = kDone; }

extern "C" void __cxa_guard_abort(__guard* word) noexcept { GuardAt(word) = 0; }

}  // namespace __cxxabiv1
