#include "base/half.h"

#include <gtest/gtest.h>

#include <cmath>

namespace circlet {
namespace {

TEST(Half, EveryValueWidensToItsDefinitionAndBack) {
  for (int bits = 0; bits <= UINT16_MAX; ++bits) {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const float widened = HalfToFloat(static_cast<uint16_t>(bits));
    ASSERT_EQ(std::signbit(widened), bits >> 15 != 0) << bits;
    if (exponent == 31 && fraction != 0) {
      ASSERT_TRUE(std::isnan(widened)) << bits;
      continue;
    }
    const double magnitude = exponent == 31  ? INFINITY
                             : exponent == 0 ? std::ldexp(fraction, -24)
                                             : std::ldexp(1024 + fraction, exponent - 25);
    ASSERT_EQ(std::abs(widened), magnitude) << bits;
    ASSERT_EQ(FloatToHalf(widened), bits);
  }
}

}  // namespace
}  // namespace circlet
