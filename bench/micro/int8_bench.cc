// Whole 8-bit layers, with the staging of their input and the requantization of their output.
#include <vector>

#include "backends/cpu/gemm/grouped_filter.h"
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

Geometry GeometryOf(const ImageWindow& window, Index outputs) {
  const auto& [y, x, channels] = window;
  return {{y.input, x.input, channels}, {y.output, x.output, outputs}, y, x};
}

Image Dense(const AlignedArray<uint8_t>& bytes, const Extent& extent) {
  return {bytes.data(), extent.channels, extent.width * extent.channels};
}

void Measure(benchmark::State& state, const Stage& stage, Index weights) {
  const auto& [from, to, y, x] = stage.geometry();
  const auto input = Filled(from.elements(), 128);
  const AlignedArray<uint8_t> output(to.elements());
  const AlignedArray<uint8_t> scratch(stage.traits().scratch_bytes);
  const StageCall call = {.input = Dense(input, from),
                          .output = Dense(output, to),
                          .scratch = scratch.data(),
                          .rows = {0, to.height}};
  MeasureAgainstPeak(state, 1.0 * weights * to.pixels(),
                     DotKernels<Int8PeakKernels>(SelectIsa()).multiply_add,
                     [&] { stage.Run(call); });
}

void MeasureConv(benchmark::State& state, const ImageWindow& window, Index columns,
                 bool after_relu = false) {
  const Index count = columns * window.y.size * window.x.size * window.channels;
  const std::vector multipliers(columns, QuantizeMultiplier(1e-3));
  const auto bytes = Filled(count);
  Operand weights;
  weights.dtype = DataType::kInt8;
  weights.shape = {count};
  weights.data = std::as_bytes(std::span(bytes.data(), count));
  FilterKey key = FilterKey::Of(SelectIsa(), weights, false, columns, window, 1);
  key.favors_clipping = after_relu;
  key.signed_input = true;
  const GroupedFilter filter(key);
  const Convolver convolver = filter.MakeConvolver(window, true);
  const Geometry geometry = GeometryOf(window, columns);
  const AlignedArray<std::byte> packed(filter.bytes()), scratch(convolver.scratch_bytes());
  const AlignedArray<int32_t> sums(filter.slots());
  filter.Pack(weights, packed.data(), sums.data());
  const ChannelConstants constants(filter.shape().layout, Arithmetic(multipliers),
                                   std::span(sums.data(), columns), count / columns, 0);
  const auto input = Filled(geometry.input.elements(), 128);
  const AlignedArray<uint8_t> output(geometry.output.elements());
  const ConvolverCall call = {.input = {input.data()},
                              .weights = filter.Weights(packed.data(), 0),
                              .column_terms = constants.terms(),
                              .rows = {0, window.y.output},
                              .panels = {0, filter.shape().panels()},
                              .scratch = scratch.data()};
  const ByteOutput to = {constants.scales(), output.data(), static_cast<size_t>(columns)};
  MeasureAgainstPeak(state, 1.0 * count * geometry.output.pixels(),
                     DotKernels<Int8PeakKernels>(SelectIsa()).multiply_add,
                     [&] { convolver.Run(call, to); });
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
  const DepthwiseWeights weights({SelectIsa(), window}, window, Filled(count).data(), kWeights,
                                 Arithmetic(multipliers));
  Measure(state, ByteDepthwiseStage(SelectIsa(), GeometryOf(window, window.channels), weights, {}),
          count);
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
