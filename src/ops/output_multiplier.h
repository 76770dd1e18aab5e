#pragma once

#include "ops/fixed_point.h"

namespace circlet {

// QuantizeMultiplier for a factor that divides by an output's scale. An output that was always zero
// in calibration gets an absurdly small scale, and published models have such. TFLite then shifts
// left by 32 bits or more, which the processor takes modulo 32. Throws if `real` is not finite.
Multiplier OutputMultiplier(double real);

}  // namespace circlet
