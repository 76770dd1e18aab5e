#pragma once

// Circle's operators for transformers. All their activations are float32.

#include "graph/bound_node.h"

namespace circlet {

// Rotates pairs of values along the last axis. Inputs: x [A,B,C,D] with D even, then the sines and
// the cosines, which have D values in a row and are broadcast to x.
struct Rope {
  static constexpr std::string_view kName = "ROPE";
  enum class Mode {
    kGptNeox,  // Pairs i with i + D/2.
    kGptJ,     // Pairs 2i with 2i + 1.
    kLast = kGptJ
  };
  Mode mode = Mode::kGptNeox;

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

// One decoding step of self-attention with rotary positions. It writes the step's keys and values
// into the two cache inputs, at row `position`.
struct Attention {
  static constexpr std::string_view kName = "ATTENTION";
  static constexpr OpTraits kTraits = {.stateful = true};
  enum Inputs {
    kInput,         // [1,1,E]
    kQueryWeights,  // [E,E], as are the next three.
    kKeyWeights,
    kValueWeights,
    kOutputWeights,
    kCosines,  // D values, as are the sines.
    kSines,
    kMask,      // S values, added to every head's scores.
    kKeyCache,  // [1,S,heads,D] with heads * D = E, as is the value cache.
    kValueCache,
    kPosition,
    kInputCount
  };

  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
