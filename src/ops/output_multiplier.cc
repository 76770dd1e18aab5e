#include "ops/output_multiplier.h"

#include <cmath>

namespace circlet {

Multiplier OutputMultiplier(double real) {
  if (!std::isfinite(real) || std::abs(real) < 1) return QuantizeMultiplier(real);
  int exponent = 0;
  const Multiplier fraction = QuantizeMultiplier(std::frexp(real, &exponent));
  return {fraction.mantissa, (fraction.shift + exponent) % 32};
}

}  // namespace circlet
