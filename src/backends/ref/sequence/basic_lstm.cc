#include <algorithm>

#include "backends/ref/sequence/kernels.h"
#include "backends/ref/sequence/vectors.h"
#include "ops/math/fixed_math.h"

namespace circlet::ref {
namespace {

// One unit's gates before their activations, in the order of the weights.
template <typename T>
struct GateSums {
  T input, candidate, forget, output;
};

struct FloatUnit {
  using Value = float;
  using Wide = float;  // Of the cell and the gates.
  using Bias = float;

  float Sum(const float* weights, const float* x, int64_t count, float bias) const {
    return Dot<float>(weights, x, count) + bias;
  }
  static float Step(GateSums<float> sums, float& cell) {
    cell = Sigmoid(sums.input) * std::tanh(sums.candidate) + Sigmoid(sums.forget) * cell;
    return Sigmoid(sums.output) * std::tanh(cell);
  }
};

// Inputs and outputs are Q0.7 plus 128, whatever their tensors say.
struct QuantizedUnit {
  using Value = uint8_t;
  using Wide = int16_t;
  using Bias = int32_t;
  static constexpr int32_t kZeroPoint = 128;
  Multiplier multiplier;
  int32_t weights_zero_point;

  int16_t Sum(const uint8_t* weights, const uint8_t* x, int64_t count, int32_t sum) const {
    for (int64_t i = 0; i < count; ++i)
      sum = WrappingAdd(sum, (weights[i] - weights_zero_point) * (x[i] - kZeroPoint));
    // Here TFLite's matrix library does the rescaling, and its shift rounds ties upward.
    const int right = std::max(-multiplier.shift, 0);
    const int64_t scaled = Rescale(sum, {multiplier.mantissa, multiplier.shift + right});
    return Saturate<int16_t>(static_cast<int32_t>((scaled + (int64_t{1} << right) / 2) >> right));
  }
  // The gates have 3 integer bits, and the cell 4.
  static uint8_t Step(GateSums<int16_t> sums, int16_t& cell) {
    const int16_t added = DoublingHighMul16(LogisticQ15(sums.input, 3), TanhQ15(sums.candidate, 3));
    cell = Saturate<int16_t>(RoundingShiftRight(added, 4) +
                             DoublingHighMul16(LogisticQ15(sums.forget, 3), cell));
    const int16_t output =
        DoublingHighMul16(LogisticQ15(sums.output, 3), TanhQ15(SaturatingShiftLeft(cell, 1), 3));
    return Saturate<uint8_t>(RoundingShiftRight(output, 8) + kZeroPoint);
  }
};

template <typename Unit>
class BasicLstm {
 public:
  BasicLstm(const Unit& unit, const BoundNode& node, PlanBuilder& builder)
      : unit_(unit),
        batches_(node.Input(0).shape[0]),
        width_(node.Input(0).shape[1]),
        units_(node.Input(1).shape[1]),
        input_(builder.Read(node.Input(0))),
        last_output_(node.Input(1), builder),
        weights_(builder.Read(node.Input(2))),
        bias_(builder.Read(node.Input(3))),
        last_cell_(node.Input(4), builder),
        output_(builder.Write(node.Output(0))),
        cell_(builder.Write(node.Output(1))),
        joined_(builder.Write(node.Output(2))),
        gates_(builder.Write(node.Output(3))) {}

  void operator()(StepContext& context) const {
    std::copy_n(last_cell_.buffer.data(), cell_.bytes(), cell_.data());
    for (int64_t batch = 0; batch < batches_; ++batch) {
      context.CheckInterrupt();
      Step(batch);
    }
    last_output_.Keep(output_);
    last_cell_.Keep(cell_);
  }

 private:
  using Value = typename Unit::Value;
  using Wide = typename Unit::Wide;

  struct State {
    State(const Operand& tensor, PlanBuilder& builder)
        : variable(tensor.is_variable),
          buffer(variable ? builder.Update(tensor) : builder.Read(tensor)) {}
    void Keep(Buffer value) const {
      if (variable) std::copy_n(value.data(), value.bytes(), buffer.data());
    }

    bool variable;
    Buffer buffer;
  };

  void Step(int64_t batch) const {
    const int64_t depth = width_ + units_;
    const int64_t first = batch * units_;
    Value* joined = joined_.data<Value>() + batch * depth;
    std::copy_n(input_.data<Value>() + batch * width_, width_, joined);
    std::copy_n(last_output_.buffer.template data<Value>() + first, units_, joined + width_);
    Wide* gates = gates_.data<Wide>() + first * kLstmGates;
    for (int64_t row = 0; row < kLstmGates * units_; ++row) {
      gates[row] = unit_.Sum(weights_.data<Value>() + row * depth, joined, depth,
                             bias_.data<typename Unit::Bias>()[row]);
    }
    for (int64_t i = 0; i < units_; ++i) {
      output_.data<Value>()[first + i] =
          Unit::Step({gates[i], gates[units_ + i], gates[2 * units_ + i], gates[3 * units_ + i]},
                     cell_.data<Wide>()[first + i]);
    }
  }

  Unit unit_;
  int64_t batches_;
  int64_t width_;
  int64_t units_;
  Buffer input_;
  State last_output_;
  Buffer weights_;
  Buffer bias_;
  State last_cell_;
  Buffer output_;
  Buffer cell_;
  Buffer joined_;
  Buffer gates_;
};

}  // namespace

void BuildBasicLstm(const BoundNode& node, PlanBuilder& builder) {
  if (node.Input(0).dtype == DataType::kFloat32) {
    return builder.AddStep(node, BasicLstm(FloatUnit{}, node, builder));
  }
  const QuantizedUnit unit = {Lstm::BasicMultiplier(node), node.Input(2).zero_point()};
  builder.AddStep(node, BasicLstm(unit, node, builder));
}

}  // namespace circlet::ref
