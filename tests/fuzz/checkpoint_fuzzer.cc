// Our checkpoints, and ONE's checkpoints, recorded ranges and training settings.

#include <cstddef>
#include <cstdint>
#include <span>

#include "circlet/error.h"
#include "graph/tensor_file.h"
#include "training/files.h"
#include "training/settings.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto attempt = [&](const auto& parse) {
    try {
      parse(std::as_bytes(std::span(data, size)));
    } catch (const circlet::Error&) {
      return;
    }
  };
  attempt(circlet::ParseTensorFile);
  attempt(circlet::nnfw::ParseCheckpoint);
  attempt(circlet::nnfw::ParseRanges);
  attempt(circlet::nnfw::ParseSettings);
  return 0;
}
