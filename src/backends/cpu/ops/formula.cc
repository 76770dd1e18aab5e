// Recognises layer normalization, RMS normalization and GELU, however a converter has spelt them.
//
// The nodes that follow a tensor x are evaluated symbolically. Each value is a polynomial in x and
// in a few quantities derived from it, whose coefficients are numbers or vectors along the last
// axis. A node whose polynomial is one of the known formulas ends the match.

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/ops/general.h"
#include "backends/cpu/ops/map_functions.h"
#include "backends/cpu/ops/normalization.h"
#include "backends/cpu/ops/polynomial.h"
#include "backends/cpu/planning/node_set.h"
#include "ops/math/binary.h"
#include "ops/math/reduction.h"
#include "ops/math/unary.h"

namespace circlet::cpu::general {
namespace {

// The longest known spelling has about 20 nodes.
constexpr size_t kMaxNodes = 32;

// Of each row: its mean and variance, and 1 / sqrt(spread + epsilon), where the spread is the
// variance or the mean square. The gate is the erf or the tanh inside GELU.
enum Symbol { kX, kMean, kVariance, kInverseRoot, kGate };

// Files hold GELU's constants as floats, some of them rounded to a few digits more than this.
bool Near(std::optional<double> value, double wanted) {
  return value && std::abs(*value - wanted) <= 1e-5 * std::abs(wanted);
}

class FormulaFinder {
 public:
  FormulaFinder(const Operand& x, const Planner& planner)
      : x_(x), planner_(planner), cols_(x.shape.back()) {}

  std::optional<Group> Find() {
    std::optional<Group> best;
    NodeSet waiting(planner_.sequence());
    const auto add_readers = [&](const Operand& tensor) {
      for (const BoundNode* reader : planner_.sequence().Consumers(tensor)) waiting.Insert(*reader);
    };
    values_.push_back({&x_, Polynomial::Of({kX})});
    add_readers(x_);
    for (size_t i = 0; i < std::min(waiting.size(), kMaxNodes); ++i) {
      const BoundNode& node = *waiting.nodes()[i];
      std::optional<Polynomial> value = CanDefer(&node, planner_) ? Evaluate(node) : std::nullopt;
      if (!value || !value->Modest() || !KeepsRows(node.Output())) continue;
      values_.push_back({&node.Output(), *value});
      add_readers(node.Output());
      if (std::optional<Group> group = Recognise(node, *value)) best = std::move(group);
    }
    return best;
  }

 private:
  struct Value {
    const Operand* tensor;
    Polynomial polynomial;
  };
  struct Root {
    bool centered;
    float epsilon;
  };

  bool IsFull(const Operand& tensor) const {
    return tensor.elements() == x_.elements() && tensor.shape.back() == cols_;
  }
  // Whether it has a row, or one number, for each row of x.
  bool KeepsRows(const Operand& tensor) const {
    return IsFull(tensor) || tensor.elements() * cols_ == x_.elements();
  }

  const Polynomial* Known(const Operand& tensor) const {
    for (const Value& value : values_) {
      if (value.tensor == &tensor) return &value.polynomial;
    }
    return nullptr;
  }

  // An input of a node that broadcasts, as long as each row meets its own numbers.
  std::optional<Polynomial> Argument(const BoundNode& node, int index) const {
    const Operand& input = node.Input(index);
    const Operand& output = node.Output();
    if (const Polynomial* known = Known(input)) {
      const bool aligned =
          input.elements() == output.elements() || (IsFull(output) && input.shape.back() == 1);
      return aligned ? std::optional(*known) : std::nullopt;
    }
    const bool along_row =
        input.elements() == cols_ && input.shape.back() == cols_ && IsFull(output);
    if (!input.constant() || (input.elements() != 1 && !along_row)) return std::nullopt;
    return Polynomial::Constant(input.Values<float>());
  }

  std::optional<Polynomial> Evaluate(const BoundNode& node) {
    if (node.Output().dtype != DataType::kFloat32 || ActivationOf(node) != Activation::kNone) {
      return std::nullopt;
    }
    if (node.Is<Add>() || node.Is<Sub>() || node.Is<Mul>() || node.Is<Div>() ||
        node.Is<SquaredDifference>()) {
      const std::optional<Polynomial> a = Argument(node, 0), b = Argument(node, 1);
      if (!a || !b) return std::nullopt;
      if (node.Is<Add>()) return *a + *b;
      if (node.Is<Sub>()) return *a - *b;
      if (node.Is<Mul>()) return *a * *b;
      return node.Is<Div>() ? a->Over(*b) : (*a - *b) * (*a - *b);
    }
    const Polynomial* a = node.OptionalInput(0) ? Known(node.Input(0)) : nullptr;
    if (a == nullptr) return std::nullopt;
    if (IsReshape(node)) return *a;
    if (node.Is<Mean>() || node.Is<Sum>()) return Reduce(node, *a);
    if (node.Is<Erf>() || node.Is<Tanh>()) return Gate(*a, node.Is<Tanh>());
    const std::optional<float> power = node.Is<Pow>()      ? ScalarOf(node.Input(1))
                                       : node.Is<Square>() ? 2
                                       : node.Is<Sqrt>()   ? 0.5f
                                       : node.Is<Rsqrt>()  ? -0.5f
                                                           : std::optional<float>();
    if (power == 2.0f) return *a * *a;
    if (power == 3.0f) return *a * *a * *a;
    if (power == -0.5f) return InverseRoot(*a);
    const std::optional<Polynomial> inverse = power == 0.5f ? InverseRoot(*a) : std::nullopt;
    return inverse ? Polynomial::Number(1).Over(*inverse) : std::nullopt;
  }

  std::optional<Polynomial> Reduce(const BoundNode& node, const Polynomial& a) const {
    const Operand& input = node.Input(0);
    if (!IsFull(input) || ReducedCount(node) != cols_ || !ReducedAxes(node)[input.rank() - 1]) {
      return std::nullopt;
    }
    const Polynomial mean = Polynomial::Of({kMean});
    const Polynomial powers[] = {Polynomial::Number(1), mean,
                                 Polynomial::Of({kVariance}) + mean * mean};
    const std::optional<Polynomial> result = a.Uses(kGate) ? std::nullopt : a.Replace(kX, powers);
    if (!result || node.Is<Mean>()) return result;
    return *result * Polynomial::Number(static_cast<double>(cols_));
  }

  std::optional<Polynomial> InverseRoot(const Polynomial& a) {
    const std::optional<double> weight = a.NumberAt({kVariance}), epsilon = a.NumberAt({});
    const std::optional<double> square = a.NumberAt({kMean, kMean});
    const bool centered = square == 0.0;
    if (root_ || !(weight > 0.0) || !(epsilon >= 0.0) || !(centered || square == weight) ||
        !a.HasOnly({{kVariance}, {kMean, kMean}, {}})) {
      return std::nullopt;
    }
    root_ = {centered, static_cast<float>(*epsilon / *weight)};
    return Polynomial::Of({kInverseRoot}) * Polynomial::Number(1 / std::sqrt(*weight));
  }

  std::optional<Polynomial> Gate(const Polynomial& a, bool tanh) {
    const double slope =
        tanh ? std::numbers::sqrt2 * std::numbers::inv_sqrtpi : std::numbers::sqrt2 / 2;
    if (gate_is_tanh_ || !a.HasOnly({{kX}, {kX, kX, kX}}) || !Near(a.NumberAt({kX}), slope) ||
        !Near(a.NumberAt({kX, kX, kX}), tanh ? slope * 0.044715 : 0)) {
      return std::nullopt;
    }
    gate_is_tanh_ = tanh;
    return Polynomial::Of({kGate});
  }

  // The nodes from x to `last`.
  void Collect(const BoundNode& last, NodeSet& set) const {
    if (set.Contains(&last)) return;
    set.Insert(last);
    for (int i = 0; i < last.input_count(); ++i) {
      const Operand* input = last.OptionalInput(i);
      if (input && input != &x_ && Known(*input))
        Collect(*planner_.sequence().Producer(*input), set);
    }
  }

  bool IsGelu(const Polynomial& value) const {
    return Near(value.NumberAt({kX}), 0.5) && Near(value.NumberAt({kX, kGate}), 0.5) &&
           value.HasOnly({{kX}, {kX, kGate}});
  }

  std::optional<RowNorm> AsNorm(const Polynomial& value) const {
    if (!root_ || !value.Uses(kInverseRoot)) return std::nullopt;
    const Polynomial gamma = value.At({kX, kInverseRoot}), beta = value.At({});
    Polynomial standard = Polynomial::Of({kX, kInverseRoot});
    if (root_->centered) standard = standard - Polynomial::Of({kMean, kInverseRoot});
    if (!(value - gamma * standard - beta).HasOnly({})) return std::nullopt;
    return RowNorm{{root_->centered, 1 / static_cast<float>(cols_), root_->epsilon},
                   gamma.ToFloats(cols_),
                   beta.ToFloats(cols_)};
  }

  std::optional<Group> Recognise(const BoundNode& last, const Polynomial& value) const {
    std::optional<RowNorm> norm = AsNorm(value);
    if (!IsFull(last.Output()) || (!norm && !IsGelu(value))) return std::nullopt;
    NodeSet set(planner_.sequence());
    Collect(last, set);
    if (!set.HasOneResult()) return std::nullopt;
    if (norm) {
      return Group{set.nodes(), [set, norm, x = &x_](Planner& planner) {
                     PlanRowNorm(*norm, set.nodes(), *x, planner);
                   }};
    }
    return Group{set.nodes(), [set, tanh = *gate_is_tanh_, x = &x_](Planner& planner) {
                   const MapKernels& kernels = SimdKernels<MapKernels>(planner.isa());
                   const Operand& output = set.nodes().back()->Output();
                   MapProgram program;
                   program.Apply(
                       {tanh ? kernels.gelu_tanh : kernels.gelu, 1, {}, kTranscendentalCycles},
                       {program.Read(*x, output.shape)}, output.dtype);
                   program.Plan("gelu", set.nodes(), output, planner.isa(), planner.builder());
                 }};
  }

  const Operand& x_;
  const Planner& planner_;
  Index cols_;
  std::vector<Value> values_;
  std::optional<Root> root_;
  std::optional<bool> gate_is_tanh_;
};

}  // namespace

std::optional<Group> MatchFormula(const BoundNode& node, const Planner& planner) {
  // Every formula reads x at least twice, and one of these first.
  if (!(node.Is<Mean>() || node.Is<Sum>() || node.Is<Mul>() || node.Is<Div>() || node.Is<Pow>() ||
        node.Is<Square>() || IsReshape(node))) {
    return std::nullopt;
  }
  const Operand& x = node.Input(node.Is<Mul>() && node.Input(0).constant() ? 1 : 0);
  if (x.dtype != DataType::kFloat32 || x.constant() || x.shape.back() < 2 ||
      planner.sequence().Consumers(x).size() < 2) {
    return std::nullopt;
  }
  return FormulaFinder(x, planner).Find();
}

}  // namespace circlet::cpu::general
