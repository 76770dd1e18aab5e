// Multiply-adds are counted as a direct convolution does them, so Winograd can pass 100%.
#include "backends/cpu/layers/conv_stage.h"
#include "backends/cpu/layers/window_stage.h"
#include "backends/cpu/layers/winograd_stage.h"
#include "backends/cpu/machine/dispatch.h"
#include "base/memory.h"
#include "peak.h"

namespace circlet::cpu::f32 {
namespace {

constexpr Tail kRelu6 = {.activation = {.low = 0, .high = 6}};

AlignedArray<float> Filled(Index count) {
  AlignedArray<float> values(count);
  for (Index i = 0; i < count; ++i) values[i] = static_cast<float>(i % 17 - 8) / 64;
  return values;
}

FloatImage Dense(const AlignedArray<float>& values, const Extent& extent) {
  return {values.data(), extent.channels, extent.width * extent.channels};
}

void Measure(benchmark::State& state, const FloatStage& stage, Index filter_floats) {
  const Geometry& geometry = stage.geometry();
  const auto input = Filled(geometry.input.elements());
  const AlignedArray<float> output(geometry.output.elements());
  const AlignedArray<float> weights(stage.packed_floats());
  const AlignedArray<float> scratch(stage.scratch_floats());
  stage.Pack(Filled(filter_floats).data(), nullptr, weights.data());
  const FloatCall call = {.input = Dense(input, geometry.input),
                          .addend = {},
                          .output = Dense(output, geometry.output),
                          .weights = weights.data(),
                          .scratch = scratch.data(),
                          .rows = {0, geometry.output.height}};
  MeasureAgainstPeak(state, 1.0 * filter_floats * geometry.output.pixels(),
                     SimdKernels<FloatPeakKernels>(SelectIsa()).multiply_add,
                     [&] { stage.Compute(call); });
}

// From the arguments: output size, input and output channels, window height and width, and step.
Geometry SquareImage(const benchmark::State& state) {
  const Index size = state.range(0), step = state.range(5);
  const auto slide = [&](Index window) {
    return WindowAxis{.size = window, .stride = step, .pad_before = (window - 1) / 2};
  };
  return {{size * step, size * step, state.range(1)},
          {size, size, state.range(2)},
          slide(state.range(3)),
          slide(state.range(4))};
}

Index FilterFloats(const Geometry& geometry) {
  return geometry.y.size * geometry.x.size * geometry.input.channels * geometry.output.channels;
}

// Rows, depth, columns.
void FloatGemm(benchmark::State& state) {
  const Geometry geometry = {{state.range(0), 1, state.range(1)},
                             {state.range(0), 1, state.range(2)}};
  Measure(state, *MakeConvStage(SelectIsa(), geometry, {}, kRelu6), FilterFloats(geometry));
}
BENCHMARK(FloatGemm)
    ->UseManualTime()
    ->Args({1024, 1024, 1024})
    ->Args({128, 384, 1536})
    ->Args({128, 1536, 384})
    ->Args({3136, 64, 256})
    ->Args({784, 512, 128})
    ->Args({196, 1024, 256})
    ->Args({49, 2048, 512})
    ->Args({196, 96, 576})
    ->Args({196, 576, 96})
    ->Args({112, 16, 96})
    ->Args({56, 144, 24})
    ->Args({1, 1280, 1000});

void FloatConv(benchmark::State& state) {
  const Geometry geometry = SquareImage(state);
  Measure(state, *MakeConvStage(SelectIsa(), geometry, {}, kRelu6), FilterFloats(geometry));
}
BENCHMARK(FloatConv)
    ->UseManualTime()
    ->Args({112, 3, 32, 3, 3, 2})
    ->Args({112, 3, 64, 7, 7, 2})
    ->Args({17, 288, 384, 3, 3, 2})
    ->Args({7, 512, 512, 3, 3, 1})
    ->Args({128, 8, 8, 3, 39, 1})
    ->Args({128, 32, 1, 7, 3, 1});

void FloatWinograd(benchmark::State& state) {
  const Geometry geometry = SquareImage(state);
  Measure(state, *MakeWinogradStage(SelectIsa(), geometry, kRelu6, 1), FilterFloats(geometry));
}
BENCHMARK(FloatWinograd)
    ->UseManualTime()
    ->Args({56, 64, 64, 3, 3, 1})
    ->Args({28, 128, 128, 3, 3, 1})
    ->Args({14, 256, 256, 3, 3, 1})
    ->Args({7, 512, 512, 3, 3, 1})
    ->Args({147, 32, 64, 3, 3, 1})
    ->Args({35, 48, 64, 5, 5, 1})
    ->Args({17, 160, 160, 1, 7, 1})
    ->Args({8, 384, 384, 3, 1, 1});

void FloatDepthwise(benchmark::State& state) {
  const Geometry geometry = SquareImage(state);
  Measure(state, *MakeDepthwiseStage({SelectIsa()}, geometry, kRelu6),
          FilterFloats(geometry) / geometry.input.channels);
}
BENCHMARK(FloatDepthwise)
    ->UseManualTime()
    ->Args({32, 32, 32, 3, 3, 1})
    ->Args({14, 144, 144, 3, 3, 1})
    ->Args({7, 144, 144, 3, 3, 2})
    ->Args({7, 960, 960, 3, 3, 1})
    ->Args({14, 240, 240, 5, 5, 1});

}  // namespace
}  // namespace circlet::cpu::f32
