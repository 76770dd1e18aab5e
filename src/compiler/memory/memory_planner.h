#pragma once

#include <span>

#include "compiler/plan.h"

namespace circlet {

// A step's leave for one of its inputs to lie inside one of its outputs.
struct Overlap {
  enum class Kind {
    kInPlace,  // The step may overwrite the input.
    kPiece,    // The input is a piece of a concatenation.
    kCopy,     // The step copies the input to a result of the plan.
  };

  int step = 0;
  int whole = 0;  // Indices into Plan::buffers.
  int part = 0;
  size_t offset = 0;
  Kind kind = Kind::kInPlace;
};

// Gives each planned buffer its life and offset, and the plan an arena for each memory space.
// Tells each result which entering tensors it may share memory with.
// If the plan has stretches, buffers that are used in the same one never share bytes.
void PlanMemory(Plan& plan, std::span<const Overlap> overlaps,
                FunctionRef<size_t(int space)> alignment);

}  // namespace circlet
