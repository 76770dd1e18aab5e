// Debian 13's archive of ACL refers to three symbols that older C and C++ libraries do not have.

#include <cxxabi.h>

#include <cstdlib>
#include <exception>
#include <ios>

#if defined(__GLIBC__) && __GLIBC__ == 2 && __GLIBC_MINOR__ < 38
extern "C" long __isoc23_strtol(const char* text, char** end, int base) {
  return std::strtol(text, end, base);
}
#endif

#if defined(_GLIBCXX_RELEASE) && _GLIBCXX_RELEASE < 14
extern "C" [[noreturn]] void __cxa_call_terminate(void* exception) noexcept {
  if (exception) abi::__cxa_begin_catch(exception);
  std::terminate();
}
#endif

#if defined(_GLIBCXX_RELEASE) && _GLIBCXX_RELEASE < 13
// Newer libraries set up the standard streams themselves, and ACL's static objects rely on that.
__attribute__((init_priority(101))) static const std::ios_base::Init kStreams;
namespace std {
void ios_base_library_init() {}
}  // namespace std
#endif
