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

// Compiled code tests the first byte.
struct Guard {
  std::atomic<uint8_t> done;
  std::atomic<pid_t> initializer;
};
static_assert(sizeof(Guard) == sizeof(__cxxabiv1::__guard));

Guard& GuardAt(__cxxabiv1::__guard* word) { return *reinterpret_cast<Guard*>(word); }

}  // namespace

namespace __cxxabiv1 {

extern "C" int __cxa_guard_acquire(__guard* word) {
  Guard& guard = GuardAt(word);
  const pid_t self = getpid();
  while (guard.done == 0) {
    if (guard.initializer.exchange(self) != self) return 1;
    std::this_thread::sleep_for(std::chrono::microseconds(20));
  }
  return 0;
}

extern "C" void __cxa_guard_release(__guard* word) noexcept { GuardAt(word).done = 1; }

extern "C" void __cxa_guard_abort(__guard* word) noexcept { GuardAt(word).initializer = 0; }

}  // namespace __cxxabiv1
