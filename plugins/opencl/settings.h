#pragma once

#include "circlet/backend.h"
#include "driver/device.h"

namespace circlet::opencl {

enum class Tuning {
  kOff,       // Work sizes follow from the shapes.
  kRecalled,  // So they do, except where the cache has the result of an earlier tuning.
  kQuick,     // Work-group sizes are measured, which needs no further compiling.
  kFull,      // Tile sizes are too.
};

// What a compilation's options select. docs/opencl.md lists them.
struct Settings {
  explicit Settings(const CircletOptions& options);

  Device* device = nullptr;
  DiskCache cache{DiskCache::DefaultFolder()};
  Tuning tuning = Tuning::kRecalled;
  bool fast = false;  // Products may round their operands to halves.
  bool fp16 = false;  // So may all inner tensors be.
  size_t largest_allocation = SIZE_MAX;
};

}  // namespace circlet::opencl
