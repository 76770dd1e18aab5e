// Recognises layer normalization, RMS normalization and GELU, however a converter has spelt them.
//
// The nodes that follow a tensor x are evaluated symbolically. Each value is a polynomial in x and
// in a few quantities derived from it, whose coefficients are numbers or vectors along the last
// axis. A node whose polynomial is one of the known formulas ends the match.

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "compiler/raise/patterns.h"
#include "compiler/raise/polynomial.h"
#include "ops/math/binary.h"
#include "ops/math/reduction.h"
#include "ops/math/unary.h"
#include "ops/transformer/raised.h"

namespace circlet {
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

// The search never gets to any others. A node may be listed twice.
std::span<const BoundNode* const> FirstReaders(const Operand& tensor, const Sequence& sequence) {
  const auto readers = sequence.Consumers(tensor);
  return readers.first(std::min(readers.size(), 2 * kMaxNodes));
}

class FormulaFinder {
 public:
  FormulaFinder(const Operand& x, const Sequence& sequence)
      : x_(x), sequence_(sequence), cols_(x.shape.back()) {}

  std::optional<Pattern> Find() {
    std::optional<Pattern> best;
    NodeSet waiting(sequence_);
    const auto add_readers = [&](const Operand& tensor) {
      for (const BoundNode* reader : FirstReaders(tensor, sequence_)) waiting.Insert(*reader);
    };
    values_.push_back({&x_, Polynomial::Of({kX})});
    add_readers(x_);
    for (size_t i = 0; i < std::min(waiting.size(), kMaxNodes); ++i) {
      const BoundNode& node = *waiting.nodes()[i];
      std::optional<Polynomial> value = CanDefer(&node) ? Evaluate(node) : std::nullopt;
      if (!value || !value->Modest() || !KeepsRows(node.Output())) continue;
      values_.push_back({&node.Output(), *value});
      add_readers(node.Output());
      if (std::optional<Pattern> found = Recognise(node, *value)) best = std::move(found);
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
    const float power = node.Is<Pow>()      ? ScalarOf(node.Input(1)).value_or(0)
                        : node.Is<Square>() ? 2
                        : node.Is<Sqrt>()   ? 0.5f
                        : node.Is<Rsqrt>()  ? -0.5f
                                            : 0;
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
      if (input && input != &x_ && Known(*input)) Collect(*sequence_.Producer(*input), set);
    }
  }

  bool IsGelu(const Polynomial& value) const {
    return Near(value.NumberAt({kX}), 0.5) && Near(value.NumberAt({kX, kGate}), 0.5) &&
           value.HasOnly({{kX}, {kX, kGate}});
  }

  std::optional<Norm> AsNorm(const Polynomial& value) const {
    if (!root_ || !value.Uses(kInverseRoot)) return std::nullopt;
    const Polynomial gamma = value.At({kX, kInverseRoot}), beta = value.At({});
    Polynomial standard = Polynomial::Of({kX, kInverseRoot});
    if (root_->centered) standard = standard - Polynomial::Of({kMean, kInverseRoot});
    if (gamma.HasOnly({}) || !(value - gamma * standard - beta).HasOnly({})) return std::nullopt;
    return Norm{{}, root_->centered, root_->epsilon, gamma.ToFloats(cols_), beta.ToFloats(cols_)};
  }

  std::optional<Pattern> Recognise(const BoundNode& last, const Polynomial& value) const {
    const std::optional<Norm> norm = AsNorm(value);
    const bool gelu = last.Output().shape == x_.shape && IsGelu(value);
    if (!IsFull(last.Output()) || (!norm && !gelu)) return std::nullopt;
    NodeSet set(sequence_);
    Collect(last, set);
    if (!set.HasOneResult()) return std::nullopt;
    return Pattern{set, norm ? Op(*norm) : Op(Gelu{.approximate = *gate_is_tanh_}), {x_.id}};
  }

  const Operand& x_;
  const Sequence& sequence_;
  int64_t cols_;
  std::vector<Value> values_;
  std::optional<Root> root_;
  std::optional<bool> gate_is_tanh_;
};

}  // namespace

std::optional<Pattern> FindFormula(const BoundNode& node, const Sequence& sequence) {
  // Every formula reads x at least twice, and one of these first.
  if (!(node.Is<Mean>() || node.Is<Sum>() || node.Is<Mul>() || node.Is<Div>() || node.Is<Pow>() ||
        node.Is<Square>() || IsReshape(node))) {
    return std::nullopt;
  }
  const Operand& x = node.Input(node.Is<Mul>() && node.Input(0).constant() ? 1 : 0);
  if (x.dtype != DataType::kFloat32 || x.constant() || x.shape.back() < 2 ||
      sequence.Consumers(x).size() < 2 || &node > FirstReaders(x, sequence).back()) {
    return std::nullopt;
  }
  return FormulaFinder(x, sequence).Find();
}

}  // namespace circlet
