#include "ops/math/fixed_math.h"

#include <bit>

namespace circlet {
namespace {

// The algorithms below serve T = int32_t (fractions of 31 bits) and int16_t (15 bits).
template <typename T>
constexpr int kBits = std::numeric_limits<T>::digits;
template <typename T>
constexpr T kOne = std::numeric_limits<T>::max();  // As near as a pure fraction gets.

int32_t Times(int32_t a, int32_t b) { return DoublingHighMul(a, b); }
int16_t Times(int16_t a, int16_t b) { return DoublingHighMul16(a, b); }

template <typename T>
T Plus(T a, int64_t b) {
  return static_cast<T>(a + b);
}

template <typename T>
T Halve(T x, int times = 1) {
  return static_cast<T>(RoundingShiftRight(x, times));
}

template <typename T>
T Average(T a, T b) {
  const int64_t sum = int64_t{a} + b;
  return static_cast<T>((sum + (sum >= 0 ? 1 : -1)) / 2);
}

// Narrows a constant that is written in 32 bits.
template <typename T>
T Constant(int32_t bits) {
  return static_cast<T>(RoundingShiftRight(bits, 31 - kBits<T>));
}

constexpr int32_t kSqrtHalf = 1518500250;

// e^a for a in [-1/4, 0): four terms of Taylor's series about -1/8.
template <typename T>
T ExpOfQuarter(T a) {
  const T exp_of_minus_eighth = Constant<T>(1895147668);
  const T third = Constant<T>(715827883);
  const T x = Plus(a, 1 << (kBits<T> - 3));
  const T x2 = Times(x, x);
  const T x3 = Times(x2, x);
  const T x4 = Times(x2, x2);
  const T higher_terms = Halve(Plus(Times(Plus(Halve(x4, 2), x3), third), x2));
  const int64_t sum =
      int64_t{exp_of_minus_eighth} + Times(exp_of_minus_eighth, Plus(x, higher_terms));
  return static_cast<T>(std::min<int64_t>(sum, kOne<T>));
}

// Splits x into a part within a quarter of zero and whole quarters, whose bits select factors.
template <typename T>
T ExpOfNegative(T x, int integer_bits) {
  // e^(-1/4), e^(-1/2), e^-1 ... e^-16.
  constexpr int32_t kFactors[] = {1672461947, 1302514674, 790015084, 290630308,
                                  39332535,   720401,     242};
  const int fraction_bits = kBits<T> - integer_bits;
  if (x == 0) return kOne<T>;
  if (x < -(int64_t{32} << fraction_bits)) return 0;
  const int32_t quarter = 1 << (fraction_bits - 2);
  const T small_part = static_cast<T>((x & (quarter - 1)) - quarter);
  T result = ExpOfQuarter(SaturatingShiftLeft(small_part, integer_bits));
  int64_t quarters = (int64_t{small_part} - x) / quarter;
  for (const int32_t factor : kFactors) {
    if (quarters % 2 != 0) result = Times(result, Constant<T>(factor));
    quarters /= 2;
  }
  return result;
}

// 2 / (1 + a) with 2 integer bits, for a in [0, 1]: three Newton steps from 48/17 - 32/17 * d.
template <typename T>
T TwoOverOnePlus(T a) {
  const T denominator = Average(a, kOne<T>);
  T x = Plus(Constant<T>(1515870810), Times(denominator, Constant<T>(-1010580540)));
  for (int step = 0; step < 3; ++step) {
    const T error = static_cast<T>((int64_t{1} << (kBits<T> - 2)) - Times(denominator, x));
    x = Plus(x, SaturatingShiftLeft(Times(x, error), 2));
  }
  return x;
}

template <typename T>
T OneOverOnePlus(T a) {
  return SaturatingShiftLeft(TwoOverOnePlus(a), 1);
}

int16_t NegativeMagnitude(int16_t x) { return static_cast<int16_t>(x < 0 ? x : -x); }

// logistic(i / 24) in units of 2^-16. Each is raised by half of the gap between the curve and the
// chord that starts there, which spreads the error of interpolation evenly.
const std::array<uint16_t, 256>& LogisticKnots() {
  static const std::array<uint16_t, 256> table = [] {
    const auto at = [](double i) { return 65536 / (1 + std::exp(-i / 24)); };
    std::array<uint16_t, 256> knots{};
    for (int i = 0; i < 255; ++i) {
      const double gap = at(i + 0.5) - (at(i) + at(i + 1)) / 2;
      knots[i] = static_cast<uint16_t>(std::lround(at(i) + gap / 2));
    }
    knots.back() = UINT16_MAX;
    return knots;
  }();
  return table;
}

// Between the knots, with `bits` more bits both in `position` and in the result.
int32_t InterpolateLogistic(int64_t position, int bits, int32_t beyond_table) {
  const int64_t knot = position >> bits;
  if (knot >= 255) return beyond_table;
  const std::array<uint16_t, 256>& knots = LogisticKnots();
  const auto fraction = static_cast<int32_t>(position - (knot << bits));
  return (knots[knot] << bits) + fraction * (knots[knot + 1] - knots[knot]);
}

int LeadingZeros(int32_t x) { return std::countl_zero(static_cast<uint32_t>(x)); }

// ln(r / 2^(-1/4)) in Q6.25, for r in [2^(-1/2), 1], by a rational approximation.
int32_t LogNearOne(int32_t r) {
  constexpr int32_t kCentre = 1805811301;    // 2^(-1/4). With c its inverse:
  constexpr int32_t kCubic = 117049297;      // 11 c / 240
  constexpr int32_t kQuadratic = 127690142;  // c / 20
  constexpr int32_t kConstant = 1057819769;  // 2 / c - c
  constexpr int32_t kLinear = 638450708;     // c / 4
  const int32_t p = Average(r, kCentre);
  const int32_t q = (r - kCentre) * 2;
  const int32_t q2 = Times(q, q);
  const int32_t numerator = Times(q, r) + Times(Times(q, q2), kCubic);
  const int32_t denominator = Times(p, kConstant + q + Times(kQuadratic, q2)) + Times(kLinear, q);
  return Times(Halve(numerator, 6), OneOverOnePlus(denominator));
}

}  // namespace

std::optional<int> PowerOfTwoExponent(float scale) {
  const float exponent = std::log(scale) * (1 / std::log(2.0f));
  if (!(std::abs(exponent - std::round(exponent)) < 1e-3f)) return std::nullopt;
  return static_cast<int>(std::round(exponent));
}

int32_t ExpOfNegativeQ31(int32_t x, int integer_bits) { return ExpOfNegative(x, integer_bits); }

int16_t TanhQ15(int16_t x, int integer_bits) {
  if (x == 0) return 0;
  // With e = e^(-2|x|), tanh|x| = 2 / (1 + e) - 1. One more integer bit doubles the argument.
  const int16_t e = ExpOfNegative(NegativeMagnitude(x), integer_bits + 1);
  const int16_t magnitude = SaturatingShiftLeft(Plus(TwoOverOnePlus(e), -(1 << 13)), 2);
  return static_cast<int16_t>(x < 0 ? -magnitude : magnitude);
}

int16_t LogisticQ15(int16_t x, int integer_bits) {
  if (x == 0) return 1 << 14;
  const int16_t upper = OneOverOnePlus(ExpOfNegative(NegativeMagnitude(x), integer_bits));
  return static_cast<int16_t>(x > 0 ? upper : INT16_MAX - upper);
}

int16_t TanhByTable(int64_t x) {
  // tanh(x) = 2 logistic(2 x) - 1.
  const int32_t upper = InterpolateLogistic(std::abs(x), 8, UINT16_MAX << 8) - (1 << 23);
  return static_cast<int16_t>(((x >= 0 ? upper : -upper - 1) + (1 << 7)) >> 8);
}

int16_t LogisticByTable(int64_t x) {
  const int32_t upper = InterpolateLogistic(std::abs(x), 9, INT16_MAX << 10);
  return static_cast<int16_t>(((x >= 0 ? upper : (1 << 25) - upper - 1) + (1 << 9)) >> 10);
}

Multiplier Reciprocal(int32_t x) {
  const int zeros = LeadingZeros(x);
  const int32_t fraction = (x << zeros) & INT32_MAX;  // x = (1 + fraction) * 2^(31 - zeros)
  return {OneOverOnePlus(fraction), zeros - 31};
}

Multiplier InverseSqrt(int32_t x) {
  if (x <= 1) return {INT32_MAX, 0};
  // Powers of 4 bring x into [2^27, 2^29).
  int shift = -11;
  for (; x >= 1 << 29; x /= 4) --shift;
  for (; x < 1 << 27; x *= 4) ++shift;
  // Five Newton steps in Q3.28, from 1.
  constexpr int32_t kThreeHalves = 3 << 27;
  const int32_t half_input = Halve(x >> 1);
  int32_t root = 1 << 28;
  for (int step = 0; step < 5; ++step) {
    const int32_t cube = SaturatingShiftLeft(Times(Times(root, root), root), 6);
    root = SaturatingShiftLeft(Times(kThreeHalves, root) - Times(half_input, cube), 3);
  }
  return {Times(root, kSqrtHalf) << std::max(shift, 0), std::min(shift, 0)};
}

int32_t LogQ26(int32_t x) {
  // x = r * 2^exponent in two ways, half a power of 2 apart. The one with the smaller r fits.
  constexpr int32_t kLn2 = 1488522236;
  constexpr int32_t kQuarter = 1 << 23;  // Exponents are in Q6.25.
  const int whole_shift = LeadingZeros(x) - 1;
  const int half_shift = LeadingZeros(Times(x, kSqrtHalf)) - 1;
  const int32_t r = std::min(SaturatingShiftLeft(Times(x << whole_shift, kSqrtHalf), 1),
                             SaturatingShiftLeft(x, half_shift));
  const int32_t exponent =
      std::max(((11 - whole_shift) << 25) + kQuarter, ((12 - half_shift) << 25) - kQuarter);
  return SaturatingShiftLeft(Times(exponent, kLn2) + LogNearOne(r), 1);
}

template <typename Real>
Int16Table::Int16Table(std::type_identity_t<FunctionRef<Real(Real)>> function, Real input_scale,
                       int32_t input_zero_point, Real output_scale) {
  const Real first = input_scale * static_cast<Real>(INT16_MIN - input_zero_point);
  const Real last = input_scale * static_cast<Real>(INT16_MAX - input_zero_point);
  const Real width = (last - first) / kSegments;
  const Real to_steps = 65536 / (output_scale * INT16_MAX - output_scale * INT16_MIN);
  const auto store = [](Real steps) {
    const auto whole = static_cast<float>(std::round(steps));
    return static_cast<int16_t>(RoundToRange(whole, 0, {INT16_MIN, INT16_MAX}));
  };
  // TFLite's builds for Arm fuse these multiply-adds and its x86 wheel does not, which moves about
  // one knot in 250. We fuse them everywhere.
  const auto position = [&](int knot) { return std::fma(static_cast<Real>(knot), width, first); };
  for (int i = 0; i < kSegments; ++i) {
    const Real start = std::round(function(position(i)) * to_steps);
    const Real middle = std::round(function(position(i) + width / 2) * to_steps);
    const Real chord = std::round(std::fma(function(position(i + 1)), to_steps, start) / 2);
    // Half of the chord's error at its middle is moved to its start.
    const Real bias = std::round((chord - middle) / 2);
    knots_[i] = store(std::isfinite(bias) ? start - bias : start);
  }
  knots_.back() = store(function(last) * to_steps);
}

template Int16Table::Int16Table(FunctionRef<float(float)>, float, int32_t, float);
template Int16Table::Int16Table(FunctionRef<double(double)>, double, int32_t, double);

}  // namespace circlet
