#pragma once

#include "graph/bound_node.h"

namespace circlet {

// Draws from a Philox stream that the session keeps, so each run gives new values. With both seeds
// zero, the stream differs in every session.
struct SeededRandom {
  static constexpr TypeSet kTypes = DataType::kFloat32;
  static constexpr OpTraits kTraits = {.stateful = true, .typed_input = -1};
  int64_t seed = 0;
  int64_t seed2 = 0;

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;  // Input 0 is the output's shape.
};

// In [0, 1).
struct RandomUniform : SeededRandom {
  static constexpr std::string_view kName = "RANDOM_UNIFORM";
};

struct RandomStandardNormal : SeededRandom {
  static constexpr std::string_view kName = "RANDOM_STANDARD_NORMAL";
};

// For each row of logits in input 0, as many class indices as input 1 says.
struct Multinomial : SeededRandom {
  static constexpr std::string_view kName = "MULTINOMIAL";
  static constexpr OpTraits kTraits = {.stateful = true};
  Shapes Infer(const BoundNode& node) const;
};

// Input 0 is the shape, and input 1 holds two seeds.
struct StatelessRandomUniform {
  static constexpr std::string_view kName = "StatelessRandomUniform";
  static constexpr TypeSet kTypes = DataType::kFloat32;
  static constexpr OpTraits kTraits = {.custom = true, .typed_input = -1};

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

// From a uint64 state, the next state and random bits in the shape that output 1 declares.
struct RngBitGenerator {
  static constexpr std::string_view kName = "STABLEHLO_RNG_BIT_GENERATOR";
  static constexpr TypeSet kTypes = DataType::kUint64;
  enum class Algorithm { kDefault, kPhilox, kThreefry, kLast = kThreefry };
  Algorithm algorithm = Algorithm::kDefault;  // Which is Philox.

  void Fields(FieldList& field) { field("algorithm", algorithm); }
  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
