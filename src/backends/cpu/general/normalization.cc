// SOFTMAX and the normalizations.

#include "backends/cpu/general/normalization.h"

#include <algorithm>
#include <limits>

#include "backends/cpu/dispatch.h"
#include "backends/cpu/general/kernels.h"
#include "backends/cpu/general/map_functions.h"
#include "backends/cpu/general/tasks.h"
#include "backends/cpu/integer/sum_kernels.h"
#include "ops/math/normalization.h"
#include "ops/math/quantized_softmax.h"

namespace circlet::cpu::general {
namespace {

// Adds a step that calls kernel(in, out, rows, cols) on parts of the rows of `input`.
template <typename In, typename Out, typename Kernel>
void AddRowStep(std::string_view name, NodeList nodes, const Operand& input, double cycles,
                PlanBuilder& builder, Kernel kernel) {
  const Index cols = input.shape.back();
  const Buffer in = builder.Read(input);
  const Buffer out = builder.Write(nodes.back()->Output());
  if (sizeof(In) == sizeof(Out)) builder.AllowInPlace(out, in);
  constexpr double kRowCycles = 40;
  const Tasks tasks(builder, input.elements() / cols, kRowCycles + cycles * cols);
  builder.AddStep(name, nodes, [=, kernel = std::move(kernel)](StepContext& context) {
    tasks.Run(context, [&](Interval rows, Index) {
      kernel(in.data<In>() + rows.begin * cols, out.data<Out>() + rows.begin * cols, rows.size(),
             cols);
    });
  });
}

void AddFloatSoftmax(const BoundNode& node, Planner& planner,
                     void (*kernel)(const RowBlock&, float), float beta) {
  const BoundNode* const nodes[] = {&node};
  AddRowStep<float, float>("softmax", nodes, node.Input(0), kTranscendentalCycles,
                           planner.builder(),
                           [=](const float* in, float* out, Index rows, Index cols) {
                             kernel({in, out, rows, cols}, beta);
                           });
}

// Each pass covers this many rows, so that their long waits for a reciprocal overlap.
constexpr Index kSoftmaxRows = 16;

template <typename T>
class ByteSoftmax {
 public:
  ByteSoftmax(const Softmax& op, const Operand& input, Isa isa)
      : softmax_(op.beta, input.scale()),
        find_largest_(
            SimdKernels<integer::SumKernels>(isa).typed[input.dtype][integer::Fold::kMax].rows) {
    std::transform(softmax_.exps.begin(), softmax_.exps.end(), terms_.begin(), Softmax8::Term);
  }

  void operator()(const T* x, T* y, Index rows, Index cols) const {
    for (Index row = 0; row < rows; row += kSoftmaxRows) {
      const Index count = std::min(kSoftmaxRows, rows - row);
      int32_t largest[kSoftmaxRows];
      int64_t sums[kSoftmaxRows];
      Multiplier normalizers[kSoftmaxRows];
      find_largest_(x, count, cols, largest);
      for (Index i = 0; i < count; ++i) sums[i] = SumTerms(x + i * cols, cols, largest[i]);
      for (Index i = 0; i < count; ++i) normalizers[i] = Softmax8::Normalizer(sums[i], 8);
      for (Index i = 0; i < count; ++i, x += cols, y += cols) {
        Normalize(x, y, cols, largest[i], normalizers[i]);
      }
    }
  }

 private:
  int64_t SumTerms(const T* x, Index cols, Index largest) const {
    int64_t sum = 0;
#pragma GCC unroll 4
    for (Index i = 0; i < cols; ++i) sum += terms_[largest - x[i]];
    return sum;
  }

  // Rescale, for numbers that are not negative: its two roundings are one addition and one shift.
  void Normalize(const T* x, T* y, Index cols, Index largest, Multiplier normalizer) const {
    const int shift = std::min(31 - normalizer.shift, 63);
    const uint64_t rounding = (uint64_t{1} << 30) + (uint64_t{1} << (shift - 1));
#pragma GCC unroll 4
    for (Index i = 0; i < cols; ++i) {
      const auto product =
          static_cast<uint64_t>(int64_t{softmax_.exps[largest - x[i]]} * normalizer.mantissa);
      const auto steps = static_cast<int>(std::min<uint64_t>((product + rounding) >> shift, 255));
      y[i] = static_cast<T>(std::numeric_limits<T>::min() + steps);
    }
  }

  Softmax8 softmax_;
  decltype(Softmax8::exps) terms_;
  decltype(integer::FoldKernels::rows) find_largest_;
};

template <typename T>
void AddByteSoftmax(const Softmax& op, const BoundNode& node, Planner& planner) {
  const BoundNode* const nodes[] = {&node};
  constexpr double kCycles = 4;
  AddRowStep<T, T>("softmax", nodes, node.Input(0), kCycles, planner.builder(),
                   ByteSoftmax<T>(op, node.Input(0), planner.isa()));
}

void AddWordSoftmax(const Softmax& op, const BoundNode& node, Planner& planner) {
  const BoundNode* const nodes[] = {&node};
  constexpr double kCycles = 12;
  AddRowStep<int16_t, int16_t>("softmax", nodes, node.Input(0), kCycles, planner.builder(),
                               [softmax = Softmax16(op.beta, node.Input(0).scale())](
                                   const int16_t* in, int16_t* out, Index rows, Index cols) {
                                 for (Index i = 0; i < rows * cols; i += cols)
                                   softmax.Row({in + i, in + i + cols}, out + i);
                               });
}

Support SupportsSoftmax(const BoundNode& node, Isa) {
  const DataType type = node.Input(0).dtype;
  if (!IsModerate(node.As<Softmax>()->beta)) return Support::No("beta is negative or extreme");
  if (type == DataType::kFloat32) return Support::Yes();
  return HasFixedPointSoftmax(node) && node.Output().dtype == type
             ? Support::Yes()
             : Support::No("the output has an unusual type or scale");
}

void BuildSoftmax(const Softmax& op, const BoundNode& node, Planner& planner) {
  if (node.Input(0).dtype == DataType::kInt8) return AddByteSoftmax<int8_t>(op, node, planner);
  if (node.Input(0).dtype == DataType::kUint8) return AddByteSoftmax<uint8_t>(op, node, planner);
  if (node.Input(0).dtype == DataType::kInt16) return AddWordSoftmax(op, node, planner);
  AddFloatSoftmax(node, planner, SimdKernels<RowKernels>(planner.isa()).softmax, op.beta);
}

void BuildLogSoftmax(const BoundNode& node, Planner& planner) {
  AddFloatSoftmax(node, planner, SimdKernels<RowKernels>(planner.isa()).log_softmax, 1);
}

Support SupportsL2(const BoundNode& node, Isa) {
  return node.As<L2Normalization>()->activation == Activation::kNone
             ? Support::Yes()
             : Support::No("it has a fused activation");
}

void BuildL2(const BoundNode& node, Planner& planner) {
  const BoundNode* const nodes[] = {&node};
  PlanRowNorm({{.least_deviation = L2Normalization::kLeastNorm}}, nodes, node.Input(0), planner);
}

Support SupportsLocalResponse(const BoundNode& node, Isa) {
  constexpr int kLargestRadius = 64;
  const auto& op = *node.As<LocalResponseNormalization>();
  return op.radius >= 0 && op.radius <= kLargestRadius && op.bias >= 0 && op.alpha >= 0 &&
                 IsModerate(op.beta)
             ? Support::Yes()
             : Support::No("an option is negative or extreme");
}

void BuildLocalResponse(const LocalResponseNormalization& op, const BoundNode& node,
                        Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const Index cols = node.Input(0).shape.back(), taps = 2 * op.radius + 1;
  const Buffer input = builder.Read(node.Input(0));
  const Buffer output = builder.Write(node.Output());
  const Tasks tasks(builder, node.Input(0).elements() / cols, (4 + taps / 8.0) * cols);
  const TaskScratch scratch(builder, tasks.size(), (cols + taps) * sizeof(float));
  const MapKernels* map = &SimdKernels<MapKernels>(planner.isa());
  const auto mix_rows = SimdKernels<RowKernels>(planner.isa()).mix_rows;
  builder.AddStep(node, [=, alphas = std::vector(taps, op.alpha)](StepContext& context) {
    tasks.Run(context, [&](Interval rows, Index task) {
      const float* const x = input.data<float>() + rows.begin * cols;
      float* const y = output.data<float>() + rows.begin * cols;
      auto* const squares = scratch.For<float>(task);  // With zeros on both sides.
      std::fill_n(squares, cols + taps, 0.0f);
      const Index count = rows.size() * cols;
      for (Index at = 0; at < count; at += cols) {
        map->square({{x + at}, squares + op.radius, cols});
        mix_rows({squares, y + at, taps, cols}, 1, alphas.data());
      }
      map->power({{y}, y, count, {-op.beta, op.bias}});
      map->multiply({{x, y}, y, count});
    });
  });
}

Support SupportsRmsNorm(const BoundNode& node, Isa) {
  const Operand* beta = node.OptionalInput(2);
  return node.Input(1).constant() && (beta == nullptr || beta->constant())
             ? Support::Yes()
             : Support::No("gamma or beta is not constant");
}

std::vector<float> ForEachColumn(const Operand* constant, Index cols) {
  if (constant == nullptr) return {};
  const auto values = constant->Values<float>();
  return values.size() == 1 ? std::vector(cols, values[0])
                            : std::vector(values.begin(), values.end());
}

void BuildRmsNorm(const RmsNorm& op, const BoundNode& node, Planner& planner) {
  const BoundNode* const nodes[] = {&node};
  const Index cols = node.Input(0).shape.back();
  PlanRowNorm({{.weight = 1 / static_cast<float>(cols), .epsilon = op.Epsilon()},
               ForEachColumn(&node.Input(1), cols),
               ForEachColumn(node.OptionalInput(2), cols)},
              nodes, node.Input(0), planner);
}

Support SupportsInstanceNorm(const BoundNode& node, Isa) {
  return node.Input(0).rank() == 4 && node.Input(1).elements() == node.Input(2).elements()
             ? Support::Yes()
             : Support::No("the input is no image, or gamma and beta differ in size");
}

void BuildInstanceNorm(const InstanceNorm& op, const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const Shape& shape = node.Input(0).shape;
  const Index pixels = shape[1] * shape[2], channels = shape[3], elements = shape.elements();
  const Index step = node.Input(1).elements() == 1 ? 0 : 1;
  const Buffer input = builder.Read(node.Input(0));
  const Buffer gamma = builder.Read(node.Input(1));
  const Buffer beta = builder.Read(node.Input(2));
  const Buffer output = builder.Write(node.Output());
  builder.AllowInPlace(output, input);
  constexpr Index kStrip = kAlignment / sizeof(float);  // Threads then share few cache lines.
  const Index strips = DivideUp(channels, kStrip);
  const Tasks tasks(builder, shape[0] * strips, static_cast<double>(pixels * kStrip));
  const auto normalize = SimdKernels<RowKernels>(planner.isa()).normalize_columns;
  const MapFunction clamp = ClampFunction(FloatRange(op.activation), planner.isa());
  AddStep(builder, "instance_norm", node, [=](StepContext& context) {
    tasks.Run(context, [&](Interval mine, Index) {
      for (Index i = mine.begin; i < mine.end; ++i) {
        const Index channel = i % strips * kStrip;
        const Index first = i / strips * pixels * channels + channel;
        normalize({input.data<float>() + first, output.data<float>() + first, pixels,
                   std::min(channels - channel, Index{kStrip})},
                  channels,
                  {.weight = 1 / static_cast<float>(pixels),
                   .epsilon = op.Epsilon(),
                   .gamma = gamma.data<float>() + channel * step,
                   .beta = beta.data<float>() + channel * step},
                  step);
      }
    });
    if (op.activation == Activation::kNone) return;
    clamp.kernel({{output.data()}, output.data(), elements, clamp.parameters});
  });
}

}  // namespace

void PlanRowNorm(RowNorm norm, NodeList nodes, const Operand& input, Planner& planner) {
  const auto normalize = SimdKernels<RowKernels>(planner.isa()).normalize;
  constexpr double kCycles = 0.5;
  AddRowStep<float, float>(
      "row_norm", nodes, input, kCycles, planner.builder(),
      [normalize, norm = std::move(norm)](const float* in, float* out, Index rows, Index cols) {
        NormParameters parameters = norm.parameters;
        parameters.gamma = norm.gamma.empty() ? nullptr : norm.gamma.data();
        parameters.beta = norm.beta.empty() ? nullptr : norm.beta.data();
        normalize({in, out, rows, cols}, parameters);
      });
}

void RegisterNormalizations(KernelRegistry& registry) {
  using enum DataType;
  registry.Add<Softmax, BuildSoftmax>({kFloat32, kQuantizedTypes}, SupportsSoftmax);
  registry.Add<LogSoftmax, BuildLogSoftmax>(kFloat32);
  registry.Add<L2Normalization, BuildL2>(kFloat32, SupportsL2);
  registry.Add<LocalResponseNormalization, BuildLocalResponse>(kFloat32, SupportsLocalResponse);
  registry.Add<RmsNorm, BuildRmsNorm>(kFloat32, SupportsRmsNorm);
  registry.Add<InstanceNorm, BuildInstanceNorm>(kFloat32, SupportsInstanceNorm);
}

}  // namespace circlet::cpu::general
