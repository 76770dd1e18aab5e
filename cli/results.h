#pragma once

#include <string>

#include "circlet/tensor.h"
#include "formats/npy.h"

namespace circlet::cli {

// An output or inner tensor, after a run.
struct Result {
  std::string kind;  // "output" or "tensor".
  int number;
  TensorInfo info;
  Array array;
};

// Its type, then its values if they are few, and otherwise their range.
void PrintSummary(const Result& result);

}  // namespace circlet::cli
