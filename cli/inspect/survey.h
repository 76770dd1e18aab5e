#pragma once

// Sums over all of a model's subgraphs.

#include <map>
#include <string>

#include "circlet/model.h"

namespace circlet::cli {

std::map<std::string, int> CountOperators(const Model& model);

// Bytes of constants, counting once those that tensors share.
size_t WeightBytes(const Model& model);

}  // namespace circlet::cli
