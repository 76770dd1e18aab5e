// Highway's headers check some arguments in builds without NDEBUG or with a sanitizer, and report
// through this one function of its library, which we do not link.

#include <cstdio>
#include <cstdlib>

namespace hwy {

[[noreturn, gnu::weak]] void Abort(const char* file, int line, const char* /*format*/, ...) {
  std::fprintf(stderr, "%s:%d: an assertion of Highway failed\n", file, line);
  std::abort();
}

}  // namespace hwy
