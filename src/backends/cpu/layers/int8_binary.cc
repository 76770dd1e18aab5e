#include "backends/cpu/layers/int8_binary.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "backends/cpu/gemm/operands.h"
#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/machine/tasks.h"
#include "ops/math/quantized_binary.h"

namespace circlet::cpu {
namespace {

Factor FactorOf(Multiplier multiplier, int64_t largest) {
  RequireVectorScaling(multiplier, largest);
  return {multiplier.mantissa, multiplier.shift};
}

double RealValue(Factor factor) { return std::ldexp(factor.multiplier, factor.exponent - 31); }

// Before its last rounding, the reference differs from the real sum by at most three units of the
// accumulator: one for each input, and one for rounding twice. Each rounded weight adds 128 / 2.
SumEstimate EstimateSum(const BinaryConstants& constants) {
  const double unit = RealValue(constants.output_factor);
  double weights[2];
  double offset = 0.5 + constants.range.zero_point - constants.range.min;
  for (int i = 0; i < 2; ++i) {
    const ByteFormat format = constants.inputs[i];
    weights[i] = std::ldexp(RealValue(constants.input_factors[i]) * unit, constants.left_shift);
    if (i == 1 && constants.subtracts) weights[i] = -weights[i];
    offset -= weights[i] * (format.is_signed ? format : format.Flipped()).zero_point;
  }
  const double largest_weight = std::max(std::abs(weights[0]), std::abs(weights[1]));
  const double largest_sum =
      (std::abs(weights[0]) + std::abs(weights[1])) * 128 + std::abs(offset) + 1;
  // With fewer bits, most vectors would have a doubtful element.
  for (int bits = 23; bits >= 16; --bits) {
    const double one = std::ldexp(1, bits);
    if (largest_weight * one >= kEstimateWeightLimit || largest_sum * one >= kEstimateSumLimit)
      continue;
    if (3 * unit * one + 128 + 1 >= kEstimateSlack / 2.0) continue;
    const auto fixed = [&](double x) { return static_cast<int32_t>(std::lround(x * one)); };
    return {{fixed(weights[0]), fixed(weights[1])}, fixed(offset) + kEstimateSlack / 2, bits};
  }
  return {};
}

// Elements that are done at a time, so that expanded operands stay in L1.
constexpr Index kBlock = 4096;

// An operand as the output's elements see it.
class Expansion {
 public:
  Expansion(const Shape& operand, const Shape& output)
      : complete_(operand.elements() == output.elements()) {
    const Shape padded = operand.PaddedTo(output.rank());
    Index stride = 1;
    for (int axis = output.rank() - 1; axis >= 0; stride *= padded[axis--]) {
      if (output[axis] == 1) continue;
      const Index step = padded[axis] == 1 ? 0 : stride;
      if (rank_ > 0 && (step == 0) == (axes_[rank_ - 1].step == 0)) {
        axes_[rank_ - 1].size *= output[axis];
      } else {
        axes_[rank_++] = {output[axis], step};
      }
    }
    const bool repeats = rank_ > 0 && axes_[rank_ - 1].step == 0;
    period_ = output.elements() / (repeats ? axes_[rank_ - 1].size : 1);
  }

  // After this many elements the values repeat.
  Index period() const { return period_; }

  // The values of `elements`, in `data` itself or copied to `buffer`.
  const uint8_t* Values(const uint8_t* data, Interval elements, uint8_t* buffer) const {
    if (complete_) return data + elements.begin;
    Index position[kMaxRank];
    Index offset = 0;
    for (Index axis = 0, rest = elements.begin; axis < rank_; rest /= axes_[axis++].size) {
      position[axis] = rest % axes_[axis].size;
      offset += position[axis] * axes_[axis].step;
    }
    for (Index done = 0; done < elements.size();) {
      const Index run = std::min(axes_[0].size - position[0], elements.size() - done);
      if (axes_[0].step == 0) {
        std::memset(buffer + done, data[offset], run);
      } else {
        std::memcpy(buffer + done, data + offset, run);
      }
      done += run;
      for (int axis = 0; axis < rank_; ++axis) {
        if (axis > 0 && ++position[axis] < axes_[axis].size) {
          offset += axes_[axis].step;
          break;
        }
        offset -= (position[axis] - (axis > 0)) * axes_[axis].step;
        position[axis] = 0;
      }
    }
    return buffer;
  }

 private:
  struct Axis {
    Index size;
    Index step;
  };
  bool complete_;
  Axis axes_[kMaxRank] = {};  // Innermost first; repeating and advancing ones alternate.
  int rank_ = 0;
  Index period_;
};

struct BinaryStep {
  void RunBlocks(Interval blocks) const {
    uint8_t buffers[2][kBlock];
    const uint8_t* values[2] = {};
    for (Index b = blocks.begin; b < blocks.end; ++b) {
      const Interval elements = {b * block, std::min((b + 1) * block, count)};
      for (int i = 0; i < 2; ++i) {
        if (values[i] != nullptr && block % operands[i].period() == 0) continue;
        values[i] = operands[i].Values(inputs[i].data<uint8_t>(), elements, buffers[i]);
      }
      kernel(constants, values[0], values[1], output.data<uint8_t>() + elements.begin,
             {elements.size()});
    }
  }

  void operator()(StepContext& context) const {
    tasks.Run(context, [&](Interval blocks, Index) { RunBlocks(blocks); });
  }

  PointwiseKernels::Binary kernel;
  BinaryConstants constants;
  Expansion operands[2];
  Buffer inputs[2];
  Buffer output;
  Index count;
  Index block;
  Tasks tasks = {};
};

}  // namespace

bool IsByteBinary(const BoundNode& node) {
  const bool squares = node.Is<SquaredDifference>();
  if (!squares && !node.Is<Add>() && !node.Is<Sub>() && !node.Is<Mul>()) return false;
  if (!Is8Bit(node.Input(0)) || !Is8Bit(node.Input(1)) || !Is8Bit(node.Output()) ||
      !IsQuantized(node))
    return false;
  // A square leaves no bits for a multiplier above 1.
  return !squares || QuantizedSquaredDifference(node).output.multiplier.shift <= 0;
}

PointwiseKernels::Binary BinaryKernelOf(const BoundNode& node, Isa isa) {
  const auto& kernels = SimdKernels<PointwiseKernels>(isa);
  if (node.Is<SquaredDifference>()) return kernels.squared_difference;
  return node.Is<Mul>() ? kernels.multiply : kernels.add;
}

BinaryConstants BinaryConstantsOf(const BoundNode& node) {
  BinaryConstants constants = {};
  constants.inputs = {FormatOf(node.Input(0)), FormatOf(node.Input(1))};
  const auto set_output = [&](const ScaledOutput& output, int64_t largest) {
    constants.output_factor = FactorOf(output.multiplier, largest);
    constants.range = ByteRangeOf(output.zero_point, output.range);
  };
  if (node.Is<Mul>()) {
    set_output(QuantizedMul(node).output, 255 * 255);
    return constants;
  }
  // Returns the largest magnitude of an input before its multiplier, which is at most 1/2.
  const auto set_inputs = [&](const ScaledInput& a, const ScaledInput& b) {
    const int64_t largest = int64_t{255} << a.left_shift;
    constants.left_shift = a.left_shift;
    constants.input_factors = {FactorOf(a.multiplier, largest), FactorOf(b.multiplier, largest)};
    return largest;
  };
  if (node.Is<SquaredDifference>()) {
    const QuantizedSquaredDifference square(node);
    const int64_t largest = set_inputs(square.a, square.b);
    set_output(square.output, largest * largest);
    return constants;
  }
  const QuantizedAdd add(node);
  set_output(add.output, 2 * set_inputs(add.a, add.b));
  constants.subtracts = add.subtract;
  constants.estimate = EstimateSum(constants);
  return constants;
}

Support SupportsQuantizedBinary(const BoundNode& node, Isa /*isa*/) {
  return IsByteBinary(node) ? Support::Yes()
                            : Support::No("the operands are not quantized to 8 bits");
}

void BuildQuantizedBinary(const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const Shape& shape = node.Output().shape;
  BinaryStep step = {.kernel = BinaryKernelOf(node, planner.isa()),
                     .constants = BinaryConstantsOf(node),
                     .operands = {{node.Input(0).shape, shape}, {node.Input(1).shape, shape}},
                     .inputs = {builder.Read(node.Input(0)), builder.Read(node.Input(1))},
                     .output = builder.Write(node.Output()),
                     .count = shape.elements(),
                     .block = kBlock};
  // A short operand that repeats is expanded only once if every block starts where it does.
  const Index period = std::min(step.operands[0].period(), step.operands[1].period());
  if (period <= kBlock) step.block -= kBlock % period;
  step.tasks = Tasks(builder, DivideUp(step.count, step.block), step.block);
  for (const Buffer input : step.inputs) builder.AllowInPlace(step.output, input);
  builder.AddStep(node, step);
}

}  // namespace circlet::cpu
