#include <cstdlib>

#include "circlet/error.h"
#include "formats/npy.h"
#include "formats/npz.h"
#include "formats/zip.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  circlet::Array array;
  try {
    const auto bytes = std::as_bytes(std::span(data, size));
    array =
        circlet::IsZip(bytes) ? circlet::ParseNpz(bytes, {"x"}, 0, 1) : circlet::ParseNpy(bytes);
  } catch (const circlet::Error&) {
    return 0;
  }
  // Whatever was read survives being written and read again.
  const std::string file = circlet::EncodeNpy(array.dtype, array.shape, array.bytes);
  const circlet::Array again = circlet::ParseNpy(std::as_bytes(std::span(file)));
  if (again.dtype != array.dtype || !(again.shape == array.shape) || again.bytes != array.bytes)
    std::abort();
  return 0;
}
