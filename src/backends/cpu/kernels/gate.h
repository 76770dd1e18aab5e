#pragma once

#include "backends/cpu/simd/math.h"
#include "ops/transformer/transformer.h"

CIRCLET_SIMD_BEGIN

HWY_INLINE VF32 Gated(GatedProduct::Gate activation, VF32 gate, VF32 up) {
  if (activation == GatedProduct::Gate::kSilu) return Swish(gate) * up;
  return (activation == GatedProduct::Gate::kGelu ? Gelu(gate) : GeluTanh(gate)) * up;
}

CIRCLET_SIMD_END
