// RFFT2D of single rows, which is how converters write a short-time Fourier transform.

#include <numbers>

#include "backends/cpu/kernels/fourier.h"
#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/machine/tasks.h"
#include "backends/cpu/ops/general.h"
#include "base/memory.h"
#include "ops/audio/spectrum.h"

namespace circlet::cpu::general {
namespace {

struct Tables {
  explicit Tables(Index length) : phases(length / 2 + 1), reversed(length / 2) {
    for (Index k = 0; k <= length / 2; ++k) {
      phases[k] = std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(k) / length);
    }
    phases[length / 2] = -1;  // Exactly, so that the last bin is real.
    for (Index i = 1; i < length / 2; ++i) {
      reversed[i] = static_cast<int32_t>(reversed[i / 2] / 2 + i % 2 * length / 4);
    }
  }

  AlignedArray<std::complex<double>> phases;
  AlignedArray<int32_t> reversed;
};

Support SupportsRfft(const BoundNode& node, Isa) {
  const Shape& input = node.Input(0).shape;
  const Shape& output = node.Output().shape;
  return input[input.rank() - 2] == 1 && output[output.rank() - 2] == 1 && output.back() > 1
             ? Support::Yes()
             : Support::No("it is not a transform of single rows");
}

void BuildRfft(const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const FourierKernels kernels = SimdKernels<FourierKernels>(planner.isa());
  const Index bins = node.Output().shape.back(), length = 2 * (bins - 1);
  const Index rows = node.Output().elements() / bins;
  const Tables& tables = builder.Packed(node, length, [&] { return Tables(length); });
  const RealFourier fourier = {length, node.Input(0).shape.back(), tables.phases.data(),
                               tables.reversed.data()};
  const Buffer input = builder.Read(node.Input(0));
  const Buffer output = builder.Write(node.Output());
  constexpr double kSampleCycles = 30;
  const Tasks tasks(builder, DivideUp(rows, kernels.lanes), kSampleCycles * length);
  const TaskScratch scratch(builder, tasks.size(), kernels.lanes * length * sizeof(double));
  builder.AddStep(node, [=](StepContext& context) {
    tasks.Run(context, [&](Interval mine, Index task) {
      for (Index i = mine.begin; i < mine.end; ++i) {
        const Index row = i * kernels.lanes;
        kernels.transform(fourier, input.data<float>() + row * fourier.width,
                          std::min(kernels.lanes, rows - row), scratch.For<double>(task),
                          output.data<std::complex<float>>() + row * bins);
      }
    });
  });
}

}  // namespace

void RegisterFourier(KernelRegistry& registry) {
  registry.Add<Rfft2D, BuildRfft>(DataType::kFloat32, SupportsRfft);
}

}  // namespace circlet::cpu::general
