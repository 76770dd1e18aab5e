#include "backends/cpu/kernels/map.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "backends/cpu/simd/exact.h"
#include "backends/cpu/simd/math.h"
#include "backends/cpu/simd/partial.h"
#include "backends/cpu/simd/word_math.h"

CIRCLET_SIMD_BEGIN

using general::MapCall;
using general::MapKernel;

constexpr hn::FixedTag<uint8_t, kLanes> kLaneBytes;

// Runs `kernel` on a whole vector that holds the elements from `done` on.
HWY_NOINLINE void FinishFloats(MapKernel kernel, const MapCall& call, int inputs, Index done) {
  HWY_ALIGN float lanes[2][kLanes];
  const size_t count = call.count - done;
  for (int i = 0; i < inputs; ++i) {
    const float* rest = static_cast<const float*>(call.inputs[i]) + done;
    hn::Store(LoadFirst(kF32, rest, count), kF32, lanes[i]);
  }
  kernel({{lanes[0], lanes[1]}, lanes[0], kLanes, call.parameters});
  StoreFirst(hn::Load(kF32, lanes[0]), kF32, static_cast<float*>(call.output) + done, count);
}

template <VF32 (*kFunction)(VF32, VF32)>
void Binary(const MapCall& call) {
  const auto* a = static_cast<const float*>(call.inputs[0]);
  const auto* b = static_cast<const float*>(call.inputs[1]);
  auto* out = static_cast<float*>(call.output);
  const Index whole = call.count & -kLanes;
#pragma GCC unroll 4
  for (Index i = 0; i < whole; i += kLanes) {
    hn::StoreU(kFunction(hn::LoadU(kF32, a + i), hn::LoadU(kF32, b + i)), kF32, out + i);
  }
  if (whole != call.count) FinishFloats(Binary<kFunction>, call, 2, whole);
}

// kFunction takes x, or x and both parameters.
template <auto kFunction>
void Unary(const MapCall& call) {
  const auto* in = static_cast<const float*>(call.inputs[0]);
  auto* out = static_cast<float*>(call.output);
  const Index whole = call.count & -kLanes;
  [[maybe_unused]] const VF32 first = Splat(call.parameters[0]), second = Splat(call.parameters[1]);
#pragma GCC unroll 2
  for (Index i = 0; i < whole; i += kLanes) {
    if constexpr (std::is_same_v<decltype(kFunction), VF32 (*)(VF32)>) {
      hn::StoreU(kFunction(hn::LoadU(kF32, in + i)), kF32, out + i);
    } else {
      hn::StoreU(kFunction(hn::LoadU(kF32, in + i), first, second), kF32, out + i);
    }
  }
  if (whole != call.count) FinishFloats(Unary<kFunction>, call, 1, whole);
}

template <MF32 (*kHolds)(VF32, VF32)>
void Compare(const MapCall& call) {
  const auto* a = static_cast<const float*>(call.inputs[0]);
  const auto* b = static_cast<const float*>(call.inputs[1]);
  for (Index i = 0, left = call.count; left > 0; i += kLanes, left -= kLanes) {
    const MF32 holds = kHolds(LoadUpTo(kF32, a + i, left), LoadUpTo(kF32, b + i, left));
    const VI32 ones = hn::IfThenElseZero(hn::RebindMask(kI32, holds), hn::Set(kI32, 1));
    StoreUpTo(hn::DemoteTo(kLaneBytes, ones), kLaneBytes, static_cast<uint8_t*>(call.output) + i,
              left);
  }
}

HWY_INLINE VI32 LoadBytes(const void* bytes, Index first, Index count) {
  return hn::PromoteTo(kI32,
                       LoadUpTo(kLaneBytes, static_cast<const uint8_t*>(bytes) + first, count));
}

HWY_INLINE VI32 LoadWords(const void* words, Index first, Index count) {
  return LoadUpTo(kI32, static_cast<const int32_t*>(words) + first, count);
}

void Select(const MapCall& given) {
  const MapCall call = given;
  for (Index i = 0, left = call.count; left > 0; i += kLanes, left -= kLanes) {
    const VI32 chosen =
        hn::IfThenElse(LoadBytes(call.inputs[0], i, left) == hn::Zero(kI32),
                       LoadWords(call.inputs[2], i, left), LoadWords(call.inputs[1], i, left));
    StoreUpTo(chosen, kI32, static_cast<int32_t*>(call.output) + i, left);
  }
}

template <VI32 (*kLoad)(const void*, Index, Index)>
void ToFloat(const MapCall& given) {
  const MapCall call = given;
  for (Index i = 0, left = call.count; left > 0; i += kLanes, left -= kLanes) {
    StoreUpTo(hn::ConvertTo(kF32, kLoad(call.inputs[0], i, left)), kF32,
              static_cast<float*>(call.output) + i, left);
  }
}

HWY_INLINE VF32 Square(VF32 x) { return exact::Times(x, x); }
HWY_INLINE VF32 SquaredDifference(VF32 a, VF32 b) { return Square(exact::Minus(a, b)); }
HWY_INLINE VF32 Prelu(VF32 x, VF32 slope) {
  return hn::IfThenElse(exact::LessEqual(hn::Zero(kF32), x), x, exact::Times(x, slope));
}

HWY_INLINE MF32 NotEqual(VF32 a, VF32 b) { return hn::Not(exact::Equal(a, b)); }
HWY_INLINE MF32 Greater(VF32 a, VF32 b) { return exact::Less(b, a); }
HWY_INLINE MF32 GreaterEqual(VF32 a, VF32 b) { return exact::LessEqual(b, a); }

HWY_INLINE VF32 Magnitude(VF32 x) { return hn::Abs(x); }
HWY_INLINE VF32 Negate(VF32 x) { return hn::Neg(x); }
HWY_INLINE VF32 Cube(VF32 x) { return x * x * x; }
HWY_INLINE VF32 Sign(VF32 x) {
  return hn::IfThenElseZero(exact::Less(hn::Zero(kF32), hn::Abs(x)), hn::CopySign(Splat(1.0f), x));
}
HWY_INLINE VF32 Floor(VF32 x) { return hn::Floor(exact::WithoutSubnormals(x)); }
HWY_INLINE VF32 Ceil(VF32 x) { return hn::Ceil(exact::WithoutSubnormals(x)); }
HWY_INLINE VF32 Round(VF32 x) { return hn::Round(x); }
HWY_INLINE VF32 Rsqrt(VF32 x) { return exact::Over(Splat(1.0f), exact::Sqrt(x)); }
HWY_INLINE VF32 LeakyRelu(VF32 x, VF32 slope, VF32) {
  return hn::IfThenElse(x > hn::Zero(kF32), x, x * slope);
}

HWY_INLINE VF32 Elu(VF32 x) {
  const ExpParts parts = SplitExp(Clamp(x, Splat(-88.0f), hn::Zero(kF32)));
  const VF32 scale = PowerOfTwo(parts.exponent);
  return hn::IfThenElse(x < hn::Zero(kF32), hn::MulAdd(parts.fraction, scale, scale - Splat(1.0f)),
                        x);
}

// With x = 2^n m for m near 1, it is n ln 2 + 2 atanh((m - 1) / (m + 1)).
HWY_INLINE VF32 Log(VF32 x) {
  const VF32 zero = hn::Zero(kF32), one = Splat(1.0f), infinity = Splat(INFINITY);
  const MF32 subnormal = x < Splat(std::numeric_limits<float>::min());
  const VI32 bits =
      hn::BitCast(kI32, hn::IfThenElse(subnormal, exact::Times(x, Splat(0x1p24f)), x));
  const VI32 exponent = hn::ShiftRight<23>(bits - hn::BitCast(kI32, Splat(0.707106781f)));
  const VF32 m = hn::BitCast(kF32, bits - hn::ShiftLeft<23>(exponent));
  const VF32 n = hn::ConvertTo(kF32, exponent) - hn::IfThenElseZero(subnormal, Splat(24.0f));
  const VF32 s = (m - one) / (m + one);
  static constexpr Polynomial kSeries(2.0f, 2.0f / 3, 2.0f / 5, 2.0f / 7, 2.0f / 9);
  const VF32 log = hn::MulAdd(n, Splat(0.693147181f), s * kSeries(s * s));
  const VF32 outside = hn::IfThenElse(exact::Equal(x, zero), hn::Neg(infinity), Splat(NAN));
  return hn::IfThenElse(exact::Less(zero, x), hn::IfThenElse(x == infinity, x, log), outside);
}

HWY_INLINE VF32 Power(VF32 x, VF32 exponent, VF32 offset) {
  const VF32 base = hn::IfThenElse(x == Splat(-INFINITY), hn::Neg(x), exact::Plus(x, offset));
  return Exp(exponent * Log(base));
}

HWY_NOINLINE VF32 SineByLibrary(VF32 x, bool cosine) {
  HWY_ALIGN float lanes[kLanes];
  hn::Store(x, kF32, lanes);
  for (float& lane : lanes) lane = cosine ? std::cos(lane) : std::sin(lane);
  return hn::Load(kF32, lanes);
}

// With x = n pi + r, sin(x) = (-1)^n sin(r). For the cosine, n is half less than a whole number.
template <bool kCosine>
HWY_INLINE VF32 Sine(VF32 x) {
  // Within this range n has 16 bits, so its products with pi's first three parts are exact.
  if (!hn::AllTrue(kF32, hn::Abs(x) < Splat(0x1p16f))) return SineByLibrary(x, kCosine);
  constexpr double kPi[] = {0x1.92p1, 0x1.fap-11, 0x1.54p-19,
                            std::numbers::pi - 0x1.92p1 - 0x1.fap-11 - 0x1.54p-19};
  const VF32 shift = Splat(kCosine ? 0.5f : 0);
  const VF32 turns = hn::Round(hn::MulAdd(x, Splat(std::numbers::inv_pi_v<float>), shift));
  VF32 r = x;
  CIRCLET_UNROLL for (const double part : kPi) {
    r = hn::NegMulAdd(turns - shift, Splat(static_cast<float>(part)), r);
  }
  static constexpr Polynomial kSeries(1.0f, -1 / 6.0f, 1 / 120.0f, -1 / 5040.0f, 1 / 362880.0f,
                                      -1 / 39916800.0f, 1 / 6227020800.0f);
  const VF32 sine = r * kSeries(r * r);
  const VF32 sign = hn::BitCast(kF32, hn::ShiftLeft<31>(hn::ConvertTo(kI32, turns)));
  return Clamp(sine ^ sign, Splat(-1.0f), Splat(1.0f));
}

constexpr general::MapKernels kKernels = {.add = Binary<exact::Plus>,
                                          .subtract = Binary<exact::Minus>,
                                          .multiply = Binary<exact::Times>,
                                          .divide = Binary<exact::Over>,
                                          .squared_difference = Binary<SquaredDifference>,
                                          .maximum = Binary<exact::Larger>,
                                          .minimum = Binary<exact::Smaller>,
                                          .prelu = Binary<Prelu>,
                                          .abs = Unary<Magnitude>,
                                          .negate = Unary<Negate>,
                                          .square = Unary<Square>,
                                          .cube = Unary<Cube>,
                                          .sign = Unary<Sign>,
                                          .floor = Unary<Floor>,
                                          .ceil = Unary<Ceil>,
                                          .round = Unary<Round>,
                                          .sqrt = Unary<exact::Sqrt>,
                                          .rsqrt = Unary<Rsqrt>,
                                          .exp = Unary<Exp>,
                                          .log = Unary<Log>,
                                          .erf = Unary<Erf>,
                                          .elu = Unary<Elu>,
                                          .logistic = Unary<Sigmoid>,
                                          .tanh = Unary<Tanh>,
                                          .hard_swish = Unary<HardSwish<>>,
                                          .gelu = Unary<Gelu>,
                                          .gelu_tanh = Unary<GeluTanh>,
                                          .sin = Unary<Sine<false>>,
                                          .cos = Unary<Sine<true>>,
                                          .power = Unary<Power>,
                                          .clamp = Unary<exact::Clamp>,
                                          .leaky_relu = Unary<LeakyRelu>,
                                          .equal = Compare<exact::Equal>,
                                          .not_equal = Compare<NotEqual>,
                                          .less = Compare<exact::Less>,
                                          .less_equal = Compare<exact::LessEqual>,
                                          .greater = Compare<Greater>,
                                          .greater_equal = Compare<GreaterEqual>,
                                          .select = Select,
                                          .from_uint8 = ToFloat<LoadBytes>,
                                          .from_int32 = ToFloat<LoadWords>};

CIRCLET_SIMD_END
CIRCLET_EXPORT_KERNELS(general::MapKernels, kKernels)
