#pragma once

#include "circlet/backend.h"
#include "driver/device.h"

namespace circlet::opencl {

enum class Tuning {
  kOff,    // Work sizes follow from the shapes.
  kQuick,  // Work-group sizes are measured, which needs no further compiling.
  kFull,   // Tile sizes are too.
};

// What a compilation's options select. docs/opencl.md lists them.
struct Settings {
  explicit Settings(const CircletOptions& options);

  Device* device = nullptr;
  DiskCache cache{DiskCache::DefaultFolder()};
  Tuning tuning = Tuning::kOff;
  bool fp16 = false;
};

}  // namespace circlet::opencl
