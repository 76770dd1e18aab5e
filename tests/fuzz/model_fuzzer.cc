#include "fuzz/exercise.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  circlet::test::ExerciseFile(std::as_bytes(std::span(data, size)), {.seed = size});
  return 0;
}
