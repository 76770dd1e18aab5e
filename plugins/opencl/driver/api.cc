#include "driver/api.h"

#include <dlfcn.h>

#include "circlet/error.h"
#include "text.h"

namespace circlet::opencl {
namespace {

void* Require(void* found) {
  if (found == nullptr)
    throw Error(ErrorCode::kBackendUnavailable, Cat("no OpenCL library: ", dlerror()));
  return found;
}

// Phones and boards often have their vendor's library alone, without the loader.
void* OpenLibrary() {
  for (const char* name : {"libOpenCL.so.1", "libOpenCL.so", "libmali.so", "libmali.so.1"}) {
    if (void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL)) return library;
  }
  throw Error(ErrorCode::kBackendUnavailable,
              "no OpenCL library: none of libOpenCL.so.1, libOpenCL.so and libmali.so loads");
}

}  // namespace

const Api& cl() {
  static const Api api = [] {
    void* library = OpenLibrary();
    Api found{};
#define CIRCLET_FIND(name) \
  found.name = reinterpret_cast<decltype(found.name)>(Require(dlsym(library, "cl" #name)));
    CIRCLET_OPENCL_FUNCTIONS(CIRCLET_FIND)
#undef CIRCLET_FIND
    return found;
  }();
  return api;
}

void Check(cl_int status, std::string_view doing) {
  if (status == CL_SUCCESS) return;
  const bool full = status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY ||
                    status == CL_INVALID_BUFFER_SIZE;
  throw Error(full ? ErrorCode::kOutOfMemory : ErrorCode::kRunFailed,
              Cat("could not ", doing, ": ", full ? "the device is out of memory, " : "",
                  "OpenCL error ", status));
}

}  // namespace circlet::opencl
