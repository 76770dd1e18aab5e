#include <cmath>
#include <numbers>

#include "ops/math/binary.h"
#include "ops/math/conversion.h"
#include "ops/math/unary.h"
#include "train/gradients/tape.h"

namespace circlet::train {
namespace {

using N = const Backward&;

// For an operator of one input: kGradient(n) is that input's.
template <auto kGradient>
void Unary(N n) {
  n.Give(0, [&] { return kGradient(n); });
}

template <auto kFirst, auto kSecond>
void Binary(N n) {
  n.Give(0, [&] { return kFirst(n); });
  n.Give(1, [&] { return kSecond(n); });
}

Var Same(N n) { return n.g(); }
Var Negated(N n) { return -n.g(); }
Var Gaussian(Var x, double width) { return Apply(Exp{}, {x * x * -width}); }

template <typename T>
Var Clamped(N n) {
  return ThroughClamp(n.g(), n.y(), T::kRange);
}

Var GeluGradient(N n) {
  const Var x = n.x();
  if (!n.op<Gelu>().approximate) {
    const Var below = Apply(Erf{}, {x * (1 / std::numbers::sqrt2)}) * 0.5 + 0.5;
    return n.g() * (below + x * Gaussian(x, 0.5) * (1 / std::sqrt(2 * std::numbers::pi)));
  }
  constexpr double kCubic = 0.044715;
  const double scale = std::sqrt(2 / std::numbers::pi);
  const Var t = Apply(Tanh{}, {x * (x * x * (kCubic * scale) + scale)});
  return n.g() * (t + 1 + x * (1 - t * t) * (x * x * (3 * kCubic * scale) + scale)) * 0.5;
}

Var HardSwishGradient(N n) {
  const Var x = n.x();
  return Choose(x < -3, 0, Choose(x < 3, n.g() * (x * (1.0 / 3) + 0.5), n.g()));
}

// The first input takes the gradient of a tie.
template <bool kLargest>
void ExtremeRule(N n) {
  const Var second_wins = kLargest ? n.x(0) < n.x(1) : n.x(0) > n.x(1);
  n.Give(0, [&] { return Choose(second_wins, 0, n.g()); });
  n.Give(1, [&] { return Choose(second_wins, n.g(), 0); });
}

void PowRule(N n) {
  const Var base = n.x(0);
  const Var exponent = n.x(1);
  n.Give(0, [&] {
    return Choose(IsEqual(exponent, 0), 0, n.g() * exponent * Apply(Pow{}, {base, exponent - 1}));
  });
  n.Give(1, [&] { return Choose(base > 0, n.g() * n.y() * Apply(Log{}, {base}), 0); });
}

void Atan2Rule(N n) {
  const Var share = n.g() / (n.x(0) * n.x(0) + n.x(1) * n.x(1));
  n.Give(0, [&] { return share * n.x(1); });
  n.Give(1, [&] { return -share * n.x(0); });
}

void SquaredDifferenceRule(N n) {
  const Var gradient = (n.x(0) - n.x(1)) * n.g() * 2;
  n.Give(0, [&] { return gradient; });
  n.Give(1, [&] { return -gradient; });
}

void SumRule(N n) {
  for (int i = 0; i < n.input_count(); ++i) n.Give(i, [&] { return n.g(); });
}

// Straight through the rounding, as quantization-aware training takes it.
Var FakeQuantGradient(N n) {
  const FakeQuant& op = n.op<FakeQuant>();
  return Choose(n.x() < op.min, 0, Choose(n.x() > op.max, 0, n.g()));
}

}  // namespace

void AddElementwiseRules(Rules& rules) {
  rules.insert({
      {"ABS", Unary<[](N n) { return n.g() * Apply(Sign{}, {n.x()}); }>},
      {"CAST", Unary<Same>},
      {"COS", Unary<[](N n) { return -n.g() * Apply(Sin{}, {n.x()}); }>},
      {"ELU", Unary<[](N n) { return Choose(n.y() < 0, n.g() * (n.y() + 1), n.g()); }>},
      {"Erf",
       Unary<[](N n) { return n.g() * Gaussian(n.x(), 1) * (2 * std::numbers::inv_sqrtpi); }>},
      {"EXP", Unary<[](N n) { return n.g() * n.y(); }>},
      {"FAKE_QUANT", Unary<FakeQuantGradient>},
      {"GELU", Unary<GeluGradient>},
      {"HARD_SWISH", Unary<HardSwishGradient>},
      {"LEAKY_RELU",
       Unary<[](N n) { return Choose(n.x() > 0, n.g(), n.g() * n.op<LeakyRelu>().alpha); }>},
      {"LOG", Unary<[](N n) { return n.g() / n.x(); }>},
      {"LOGISTIC", Unary<[](N n) { return n.g() * n.y() * (1 - n.y()); }>},
      {"NEG", Unary<Negated>},
      {"RELU", Unary<Clamped<Relu>>},
      {"RELU6", Unary<Clamped<Relu6>>},
      {"RELU_0_TO_1", Unary<Clamped<Relu0To1>>},
      {"RELU_N1_TO_1", Unary<Clamped<ReluN1To1>>},
      {"RSQRT", Unary<[](N n) { return n.g() * n.y() * n.y() * n.y() * -0.5; }>},
      {"SIN", Unary<[](N n) { return n.g() * Apply(Cos{}, {n.x()}); }>},
      {"SQRT", Unary<[](N n) { return n.g() * 0.5 / n.y(); }>},
      {"SQUARE", Unary<[](N n) { return n.g() * n.x() * 2; }>},
      {"TANH", Unary<[](N n) { return n.g() * (1 - n.y() * n.y()); }>},

      {"ADD", SumRule},
      {"ADD_N", SumRule},
      {"AddV2", SumRule},
      {"ATAN2", Atan2Rule},
      {"DIV",
       Binary<[](N n) { return n.g() / n.x(1); }, [](N n) { return -n.g() * n.y() / n.x(1); }>},
      {"FLOOR_MOD", Binary<Same,
                           [](N n) {
                             return -n.g() * Apply(FloorDiv{}, {n.x(0), n.x(1)});
                           }>},
      {"MAXIMUM", ExtremeRule<true>},
      {"MINIMUM", ExtremeRule<false>},
      {"MUL", Binary<[](N n) { return n.g() * n.x(1); }, [](N n) { return n.g() * n.x(0); }>},
      {"POW", PowRule},
      {"PRELU", Binary<[](N n) { return Choose(n.x() > 0, n.g(), n.g() * n.x(1)); },
                       [](N n) { return Choose(n.x() > 0, 0, n.g() * n.x()); }>},
      {"SELECT_V2",
       [](N n) {
         n.Give(1, [&] { return Choose(n.x(0), n.g(), 0); });
         n.Give(2, [&] { return Choose(n.x(0), 0, n.g()); });
       }},
      {"SQUARED_DIFFERENCE", SquaredDifferenceRule},
      {"SUB", Binary<Same, Negated>},
  });
  for (const auto& [twin, op] : {std::pair{"STABLEHLO_ADD", "ADD"},
                                 {"STABLEHLO_MULTIPLY", "MUL"},
                                 {"STABLEHLO_MAXIMUM", "MAXIMUM"},
                                 {"STABLEHLO_MINIMUM", "MINIMUM"}}) {
    rules[twin] = rules.at(op);
  }
}

}  // namespace circlet::train
