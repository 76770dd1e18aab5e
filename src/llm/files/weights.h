#pragma once

#include <functional>
#include <map>
#include <string>

#include "graph/tensor_type.h"
#include "llm/files/byte_reader.h"

namespace circlet::llm {

// A tensor as a file stores it, in row order. The bytes are as many as the type needs, but may
// have any alignment.
struct Weight {
  TensorType type;
  Bytes bytes;
};

using Weights = std::map<std::string, Weight, std::less<>>;

}  // namespace circlet::llm
