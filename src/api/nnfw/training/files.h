#pragma once

// The two little-endian formats of ONE's own: checkpoints, and recorded ranges.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ops/fixed_point.h"

namespace circlet::nnfw {

using Bytes = std::span<const std::byte>;

struct Checkpoint {
  // The weights, and with Adam its two moments. Each has an entry for every constant.
  std::vector<std::vector<Bytes>> blocks;
  uint32_t steps = 0;
};

Checkpoint ParseCheckpoint(Bytes file);  // The result points into it.
std::string EncodeCheckpoint(const Checkpoint& checkpoint);

// The order in which ONE's checkpoints hold a model's constants.
std::vector<int> CheckpointOrder(int tensor_count, int input, int output,
                                 const std::vector<bool>& is_constant);

struct RangeRecord {
  uint32_t model = 0;
  uint32_t subgraph = 0;
  uint32_t index = 0;  // Of the node, or the position of the input.
  Range<float> range = {};
};

struct RecordedRun {
  std::vector<RangeRecord> nodes;
  std::vector<RangeRecord> inputs;
};

std::vector<RecordedRun> ParseRanges(Bytes file);
// A file that is missing or damaged is started afresh. Returns how many runs it then has.
uint32_t AppendRanges(const std::string& path, const RecordedRun& run);

}  // namespace circlet::nnfw
