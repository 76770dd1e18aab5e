// SOFTMAX and the normalizations, in float32.

#include <algorithm>

#include "backends/cpu/kernels/float_row.h"
#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/machine/tasks.h"
#include "backends/cpu/ops/general.h"
#include "backends/cpu/ops/map_functions.h"
#include "ops/math/binary.h"
#include "ops/math/normalization.h"
#include "ops/transformer/raised.h"

namespace circlet::cpu::general {
namespace {

// Adds a step that calls kernel(in, out, rows, cols) on parts of the rows of the node's input.
template <typename Kernel>
void AddRowStep(std::string_view name, const BoundNode& node, double cycles, PlanBuilder& builder,
                Kernel kernel) {
  const Operand& input = node.Input(0);
  const Index cols = input.shape.back();
  const Buffer in = builder.Read(input);
  const Buffer out = builder.Write(node.Output());
  builder.AllowInPlace(out, in);
  constexpr double kRowCycles = 40;
  const Tasks tasks(builder, input.elements() / cols, kRowCycles + cycles * cols);
  AddStep(builder, name, node, [=, kernel = std::move(kernel)](StepContext& context) {
    tasks.Run(context, [&](Interval rows, Index) {
      kernel(in.data<float>() + rows.begin * cols, out.data<float>() + rows.begin * cols,
             rows.size(), cols);
    });
  });
}

// Gamma and beta have a value for each column, or none.
void AddRowNorm(const BoundNode& node, Planner& planner, NormParameters parameters,
                std::vector<float> gamma = {}, std::vector<float> beta = {}) {
  const auto normalize = SimdKernels<RowKernels>(planner.isa()).normalize;
  constexpr double kCycles = 0.5;
  AddRowStep("row_norm", node, kCycles, planner.builder(),
             [=, gamma = std::move(gamma), beta = std::move(beta)](const float* in, float* out,
                                                                   Index rows, Index cols) {
               NormParameters all = parameters;
               all.gamma = gamma.empty() ? nullptr : gamma.data();
               all.beta = beta.empty() ? nullptr : beta.data();
               normalize({in, out, rows, cols}, all);
             });
}

void BuildNorm(const BoundNode& node, Planner& planner) {
  const Norm& op = *node.As<Norm>();
  const float weight = 1 / static_cast<float>(node.Input(0).shape.back());
  AddRowNorm(node, planner, {op.centered, weight, op.epsilon}, op.gamma, op.beta);
}

void AddFloatSoftmax(const BoundNode& node, Planner& planner,
                     void (*kernel)(const RowBlock&, float), float beta) {
  AddRowStep("softmax", node, kTranscendentalCycles, planner.builder(),
             [=](const float* in, float* out, Index rows, Index cols) {
               kernel({in, out, rows, cols}, beta);
             });
}

Support SupportsSoftmax(const BoundNode& node, Isa) {
  return IsModerate(node.As<Softmax>()->beta) ? Support::Yes()
                                              : Support::No("beta is negative or extreme");
}

void BuildSoftmax(const Softmax& op, const BoundNode& node, Planner& planner) {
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
  AddRowNorm(node, planner, {.least_deviation = L2Normalization::kLeastNorm});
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
  const Index cols = node.Input(0).shape.back();
  AddRowNorm(node, planner, {.weight = 1 / static_cast<float>(cols), .epsilon = op.Epsilon()},
             ForEachColumn(&node.Input(1), cols), ForEachColumn(node.OptionalInput(2), cols));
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

void RegisterNormalizations(KernelRegistry& registry) {
  using enum DataType;
  registry.Add<Softmax, BuildSoftmax>(kFloat32, SupportsSoftmax);
  registry.Add<LogSoftmax, BuildLogSoftmax>(kFloat32);
  registry.Add<L2Normalization, BuildL2>(kFloat32, SupportsL2);
  registry.Add<LocalResponseNormalization, BuildLocalResponse>(kFloat32, SupportsLocalResponse);
  registry.Add<RmsNorm, BuildRmsNorm>(kFloat32, SupportsRmsNorm);
  if (IsBuilt(Mul::kName)) registry.Insert({Norm::kName, kFloat32, nullptr, BuildNorm});
  registry.Add<InstanceNorm, BuildInstanceNorm>(kFloat32, SupportsInstanceNorm);
}

}  // namespace circlet::cpu::general
