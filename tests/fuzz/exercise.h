#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "circlet/model.h"

namespace circlet::test {

// Compiles and runs a model twice on seeded inputs, within small limits of memory and time.
// False if it was refused with an Error. Anything else that goes wrong is a fault.
bool Exercise(const Model& model, const std::string& backend, uint64_t seed);

// The same for a file's bytes, on `cpu`.
bool ExerciseFile(std::span<const std::byte> bytes, uint64_t seed);

}  // namespace circlet::test
