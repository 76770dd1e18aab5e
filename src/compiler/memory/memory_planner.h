#pragma once

#include <span>

#include "compiler/plan.h"

namespace circlet {

// A step's leave for one of its inputs to lie inside one of its outputs.
struct Overlap {
  int step = 0;
  int whole = 0;  // Indices into Plan::buffers.
  int part = 0;
  size_t offset = 0;
  bool joined = false;  // A piece of a concatenation; otherwise the step works in place.
};

// Gives each planned buffer its life and offset, and the plan an arena for each memory space.
// If the plan has stretches, buffers that are used in the same one never share bytes.
void PlanMemory(Plan& plan, std::span<const Overlap> overlaps,
                FunctionRef<size_t(int space)> alignment);

}  // namespace circlet
