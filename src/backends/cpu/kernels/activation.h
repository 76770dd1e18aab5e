#pragma once

#include <limits>

namespace circlet::cpu::f32 {

enum class Function { kNone, kHardSwish, kSwish, kSigmoid, kTanh, kGelu, kGeluTanh, kPrelu };

// What ends a layer: function(clamp(x, low, high)). Kernels clamp in registers; a function costs
// a second pass over a block that is still in the cache.
struct Activation {
  static constexpr float kInfinity = std::numeric_limits<float>::infinity();

  float low = -kInfinity;
  float high = kInfinity;
  Function function = Function::kNone;
  const float* slopes = nullptr;  // kPrelu: one for each channel.

  bool clamps() const { return low != -kInfinity || high != kInfinity; }
};

}  // namespace circlet::cpu::f32
