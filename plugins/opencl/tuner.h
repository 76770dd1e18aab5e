#pragma once

#include <span>

#include "kernel.h"

namespace circlet::opencl {

// One way to compile a piece of work, and the work groups worth trying with it.
struct Candidate {
  Kernel kernel;
  Range items;
  std::vector<Range> groups;  // Not empty. The first is the best guess.
};

// The launch that is fastest on the device, as far as the settings allow measuring. The first
// candidate is the best guess. All bind the same buffers, and run safely on any contents.
Launch Fastest(std::span<const Candidate> candidates, const Settings& settings);

}  // namespace circlet::opencl
