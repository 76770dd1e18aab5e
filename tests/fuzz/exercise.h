#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "circlet/circlet.h"
#include "support/tensors.h"

namespace circlet::test {

// What a fuzzer allows a model, so that it gets through hundreds in a second.
inline constexpr size_t kFuzzingMemory = size_t{4} << 20;
inline constexpr std::chrono::milliseconds kFuzzingTime{20};

// A thousand times what rounding to float32 does.
inline constexpr float kNudge = 1e-4f;

struct Trial {
  CompileOptions options = {.memory_limit = kFuzzingMemory};
  std::chrono::milliseconds timeout = kFuzzingTime;  // Of each run.
  uint64_t seed = 0;                                 // Of the inputs.
  // By input: values for the first run, or null.
  std::vector<std::span<const std::byte>> samples = {};
  // If not 0, it seeds a change of up to kNudge, relative, in each float32 of the inputs.
  uint64_t nudge_seed = 0;
  bool resizes = false;  // Whether the second run has other shapes.
};

struct Outcome {
  std::vector<std::vector<Value>> runs;  // The outputs of those that succeeded.
  float largest_input = 0;               // In magnitude, of the finite float32 values.
  std::optional<Error> error;            // That ended the trial.
  bool used_cpu = false;                 // Whether `cpu` may have been given a node.
};

// Compiles a model and runs it twice. Anything that goes wrong, other than an Error, is a fault.
Outcome Exercise(const Model& model, const Trial& trial);

// The same for a file's bytes. False if they were refused or stopped.
bool ExerciseFile(std::span<const std::byte> bytes, const Trial& trial);

}  // namespace circlet::test
