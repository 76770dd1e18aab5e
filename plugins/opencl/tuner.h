#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kernel.h"

namespace circlet::opencl {

// One way to compile a piece of work, and the work groups worth trying with it.
struct Candidate {
  Kernel kernel;
  Range items;
  std::vector<Range> groups;  // Not empty. The first is the best guess.
};

// A step that is still to be compiled. The first candidate is the best guess. All bind the same
// buffers and, if there is a choice, run safely on any contents.
struct PendingLaunch {
  std::vector<Candidate> candidates;
  std::shared_ptr<std::optional<Launch>> launch = std::make_shared<std::optional<Launch>>();
};

// Compiles them all at once, and makes each launch the fastest, as far as the settings allow
// measuring.
void Complete(std::span<const PendingLaunch> steps, const Settings& settings);

}  // namespace circlet::opencl
