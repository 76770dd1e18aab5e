#pragma once

// Named tensors in one file: a trainer's checkpoint, or what a model's own Save operator writes.
//
// Everything is little-endian. After "circlet tensors\n" come a uint64 version and a uint64 count.
// Each tensor then has uint64s for its type, its rank, its dimensions and its name's length, then
// its name, then its values. The file ends with the Digest of the digests of all these parts.

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "graph/tensor_type.h"

namespace circlet {

struct NamedTensor {
  std::string name;
  TensorType type;  // One of kPlainTypes.
  std::span<const std::byte> bytes;
};

// It appears whole or not at all.
void WriteTensorFile(const std::string& path, std::span<const NamedTensor> tensors);

// The values point into `file`, at any alignment. Throws if it is damaged.
std::vector<NamedTensor> ParseTensorFile(std::span<const std::byte> file);

}  // namespace circlet
