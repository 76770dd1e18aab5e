// Whole 8-bit layers, with the staging of their input and the requantization of their output.
#include <vector>

#include "backends/cpu/layers/int8_conv.h"
#include "backends/cpu/layers/int8_depthwise.h"
#include "backends/cpu/machine/dispatch.h"
#include "int8_peak.h"

namespace circlet::cpu {
namespace {

constexpr ByteFormat kWeights = {.is_signed = true, .zero_point = 0};

// Spread over the lowest `values` of the int8 range.
AlignedArray<uint8_t> Filled(Index count, int values = 256) {
  AlignedArray<uint8_t> bytes(count);
  for (Index i = 0; i < count; ++i)
    bytes[i] = static_cast<uint8_t>((i * 151 + i / 7) % values - 128);
  return bytes;
}

// That of a layer between two ReLUs.
LayerArithmetic Arithmetic(const std::vector<Multiplier>& multipliers) {
  return {{true, -128}, {}, multipliers, {-128, -128, 127}};
}

void Measure(benchmark::State& state, const RowLayer& layer, Index weights) {
  const LayerPlan plan = layer.plan();
  const auto input = Filled(plan.y.input * plan.input_row_bytes, 128);
  const AlignedArray<uint8_t> output(plan.y.output * plan.output_row_bytes());
  const AlignedBytes scratch(plan.scratch_bytes);
  const LayerCall call = {
      {input.data()}, output.data(), {0, plan.y.output}, {0, plan.blocks()}, scratch.data()};
  MeasureAgainstPeak(state, 1.0 * weights * plan.y.output * plan.output_width,
                     DotKernels<Int8PeakKernels>(SelectIsa()).multiply_add,
                     [&] { layer.Run(call); });
}

void MeasureConv(benchmark::State& state, const ImageWindow& window, Index columns,
                 bool after_relu = false) {
  const Index count = columns * window.y.size * window.x.size * window.channels;
  const std::vector multipliers(columns, QuantizeMultiplier(1e-3));
  const auto bytes = Filled(count);
  FilterSource source = FilterSource::Of(bytes.data(), kWeights, columns, window);
  source.favors_clipping = after_relu;
  source.signed_input = true;
  const ConvWeights weights(SelectIsa(), source, 1, Arithmetic(multipliers));
  Measure(state, ConvLayer(SelectIsa(), window, weights), count);
}

// From the first arguments: input size, window size, stride, input channels.
ImageWindow SquareWindow(const benchmark::State& state) {
  const Slide slide = {SlideAxis(
      {.input = state.range(0), .size = state.range(1), .stride = state.range(2)}, Padding::kSame)};
  return {slide, slide, state.range(3)};
}

// Rows, depth, columns.
void Int8Gemm(benchmark::State& state) {
  MeasureConv(state, ImageWindow::OfMatrix(state.range(0), state.range(1)), state.range(2));
}

// Without VNNI this multiplies bytes, and so can pass the peak, which multiplies words.
void Int8GemmAfterRelu(benchmark::State& state) {
  MeasureConv(state, ImageWindow::OfMatrix(state.range(0), state.range(1)), state.range(2), true);
}

void Int8Conv(benchmark::State& state) { MeasureConv(state, SquareWindow(state), state.range(4)); }

void Int8Depthwise(benchmark::State& state) {
  const ImageWindow window = SquareWindow(state);
  const Index count = window.y.size * window.x.size * window.channels;
  const std::vector multipliers(window.channels, QuantizeMultiplier(1e-2));
  const DepthwiseWeights weights(SelectIsa(), window, Filled(count).data(), kWeights,
                                 Arithmetic(multipliers));
  Measure(state, DepthwiseLayer(SelectIsa(), window, weights), count);
}

BENCHMARK(Int8Gemm)
    ->ArgNames({"rows", "depth", "columns"})
    ->Args({1024, 1024, 1024})
    ->Args({3136, 64, 256})
    ->Args({196, 1024, 256})
    ->Args({12544, 16, 96})
    ->Args({12544, 32, 16})
    ->Args({3136, 144, 24})
    ->Args({196, 64, 384})
    ->Args({49, 320, 1280})
    ->Args({36, 128, 128})
    ->Args({1, 1280, 1000})
    ->UseManualTime();

BENCHMARK(Int8GemmAfterRelu)
    ->ArgNames({"rows", "depth", "columns"})
    ->Args({1024, 1024, 1024})
    ->Args({3136, 144, 24})
    ->UseManualTime();

BENCHMARK(Int8Conv)
    ->ArgNames({"size", "window", "stride", "in", "out"})
    ->Args({224, 3, 2, 3, 32})
    ->Args({224, 7, 2, 3, 64})
    ->Args({96, 3, 2, 3, 8})
    ->Args({32, 3, 1, 16, 16})
    ->Args({56, 3, 1, 64, 64})
    ->Args({14, 3, 1, 256, 256})
    ->Args({7, 3, 1, 512, 512})
    ->UseManualTime();

BENCHMARK(Int8Depthwise)
    ->ArgNames({"size", "window", "stride", "channels"})
    ->Args({112, 3, 1, 32})
    ->Args({112, 3, 2, 96})
    ->Args({56, 3, 1, 144})
    ->Args({14, 3, 1, 384})
    ->Args({7, 3, 1, 960})
    ->Args({14, 5, 1, 480})
    ->Args({48, 3, 1, 8})
    ->UseManualTime();

}  // namespace
}  // namespace circlet::cpu
