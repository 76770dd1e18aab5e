#pragma once

#include <cstddef>
#include <vector>

namespace circlet {

// Memory that is needed from step `first` to step `last`, both included.
struct Block {
  size_t bytes;
  int first;
  int last;
  size_t offset = 0;
};

// The largest total that is needed at one step.
size_t MostAlive(const std::vector<Block>& blocks);

// Gives blocks that are needed at the same step separate bytes, and returns the arena's size.
size_t AssignOffsets(std::vector<Block>& blocks);

}  // namespace circlet
