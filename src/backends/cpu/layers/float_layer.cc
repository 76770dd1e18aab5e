#include "backends/cpu/layers/float_layer.h"

#include "backends/cpu/layers/conv_stage.h"
#include "backends/cpu/layers/copy_stage.h"
#include "backends/cpu/layers/pixel_stage.h"
#include "backends/cpu/layers/resize_stage.h"
#include "backends/cpu/layers/row_winograd_stage.h"
#include "backends/cpu/layers/window_stage.h"
#include "backends/cpu/layers/winograd_stage.h"
#include "kernel_list.h"

namespace circlet::cpu::f32 {
namespace {

Stages ConvStages(Isa isa, const Layer& layer, int threads) {
  const Geometry& geometry = layer.geometry;
  const FilterLayout layout = {
      .order = layer.input_major ? FilterLayout::kInputMajor : FilterLayout::kOutputMajor,
      .groups = layer.groups};
  StagePtr best = MakeConvStage(isa, geometry, layout, layer.tail);
  if constexpr (IsBuilt("CONV_2D")) {
    if (layer.groups != 1 || layer.input_major) return {std::move(best)};
    constexpr double kMargin = 0.8;  // A direct convolution can join a chain, and is more precise.
    double least = kMargin * best->traits().cycles;
    const auto consider = [&](StagePtr stage) {
      if (!stage || stage->traits().cycles >= least) return;
      least = stage->traits().cycles;
      best = std::move(stage);
    };
    consider(MakeWinogradStage(isa, geometry, layer.tail, DivideUp(threads, layer.batch)));
    if (layer.has_constant_weights()) consider(MakeRowWinogradStage(isa, geometry, layer.tail));
  }
  return {std::move(best)};
}

Stages DepthwiseStages(Isa isa, const Layer& layer) {
  Geometry geometry = layer.geometry;
  const Index multiplier = geometry.output.channels / geometry.input.channels;
  StagePtr repeat =
      multiplier > 1 ? MakeRepeatStage(isa, kFloatBytes, geometry.input, multiplier) : nullptr;
  geometry.input.channels = geometry.output.channels;
  return {.main = MakeDepthwiseStage(isa, geometry, layer.tail), .before = std::move(repeat)};
}

// Along one axis, output i of a transposed convolution is phase (i + pad) % stride of position
// (i + pad) / stride of a plain one.
struct PhaseAxis {
  explicit PhaseAxis(const Slide& slide) {
    const Index taps = DivideUp(slide.size, slide.stride);
    const Index skipped = std::min(slide.pad_before / slide.stride, taps - 1);
    conv = {.size = taps, .pad_before = taps - 1 - skipped};
    spread = {.stride = slide.stride, .pad_before = slide.pad_before - skipped * slide.stride};
    positions = DivideUp(slide.output + spread.pad_before, slide.stride);
  }

  WindowAxis conv;
  WindowAxis spread;
  Index positions;
};

Stages TransposeConvStages(Isa isa, const Layer& layer) {
  const Geometry& geometry = layer.geometry;
  const PhaseAxis y(geometry.y);
  const PhaseAxis x(geometry.x);
  const Extent phases = {y.positions, x.positions,
                         geometry.output.channels * geometry.y.stride * geometry.x.stride};
  const FilterLayout layout = {.order = FilterLayout::kPhases, .y = geometry.y, .x = geometry.x};
  return {
      .main = MakeConvStage(isa, {geometry.input, phases, y.conv, x.conv}, layout, layer.tail),
      .after = MakeSpreadStage(isa, kFloatBytes, {phases, geometry.output, y.spread, x.spread})};
}

// A pool or a resize, and any convolution that was moved before it.
Stages SpatialStages(Isa isa, const Layer& layer) {
  Geometry geometry = layer.geometry;
  geometry.input.channels = geometry.output.channels;
  Stages stages;
  if (layer.filter)
    stages.before = MakeConvStage(isa, {layer.geometry.input, geometry.input}, {}, {});
  if constexpr (IsBuilt(ResizeBilinear::kName)) {
    if (const auto* op = layer.nodes.front()->As<ResizeBilinear>())
      stages.main = MakeResizeStage(isa, geometry, *op, layer.tail);
  }
  if constexpr (IsBuilt("MAX_POOL_2D") || IsBuilt("AVERAGE_POOL_2D")) {
    const auto make = layer.kind == Layer::kMaxPool ? MakeMaxPoolStage : MakeAveragePoolStage;
    if (!stages.main) stages.main = make(isa, geometry, layer.pad_counts, layer.tail);
  }
  return stages;
}

}  // namespace

Stages MakeStages(Isa isa, const Layer& layer, int threads) {
  if constexpr (IsBuilt("DEPTHWISE_CONV_2D")) {
    if (layer.kind == Layer::kDepthwise) return DepthwiseStages(isa, layer);
  }
  if (layer.kind == Layer::kConv) return ConvStages(isa, layer, threads);
  if (layer.kind == Layer::kTransposeConv) return TransposeConvStages(isa, layer);
  if (layer.kind == Layer::kMean) return {MakeMeanStage(isa, layer.geometry.input)};
  if (layer.kind == Layer::kMap) return {MakeMapStage(isa, layer.geometry.input, layer.tail)};
  return SpatialStages(isa, layer);
}

}  // namespace circlet::cpu::f32
