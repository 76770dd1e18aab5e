#pragma once

#include <cstdint>
#include <vector>

namespace circlet {

// Memory that is needed from step `first` to step `last`, both included.
struct Block {
  uint64_t bytes;
  int first;
  int last;
  uint64_t offset = 0;
};

// The largest total that is needed at one step.
uint64_t MostAlive(const std::vector<Block>& blocks);

// Gives blocks that are needed at the same step separate bytes, and returns the arena's size.
uint64_t AssignOffsets(std::vector<Block>& blocks);

}  // namespace circlet
