#include "backends/cpu/layers/float_layer.h"

#include "backends/cpu/gemm/operands.h"
#include "backends/cpu/layers/conv_stage.h"
#include "backends/cpu/layers/copy_stage.h"
#include "backends/cpu/layers/dynamic_range_stage.h"
#include "backends/cpu/layers/pixel_stage.h"
#include "backends/cpu/layers/resize_stage.h"
#include "backends/cpu/layers/row_winograd_stage.h"
#include "backends/cpu/layers/sparse_stage.h"
#include "backends/cpu/layers/window_stage.h"
#include "backends/cpu/layers/winograd_stage.h"
#include "circlet/options.h"
#include "kernel_list.h"

namespace circlet::cpu::f32 {
namespace {

StagePtr ProductStage(const Layer& layer, const Geometry& geometry, FilterLayout layout,
                      Planner& planner) {
  const Isa isa = planner.isa();
  if (layer.quantizes_input) {
    const ImageWindow window = {geometry.y, geometry.x, geometry.input.channels / layer.groups};
    return MakeDynamicRangeStage(geometry, FilterKeyOf(*layer.head, isa, window, layer.groups),
                                 layer.tail);
  }
  if (layer.has_constant_weights()) layout.constant = layer.filter;
  layout.halves = layer.halves;
  layout.odd_input = layer.odd_input;
  layout.fast = planner.builder().options().precision == Precision::kFast;
  return MakeConvStage(isa, geometry, layout, layer.tail);
}

Stages ConvStages(const Layer& layer, Planner& planner) {
  const Isa isa = planner.isa();
  const int threads = planner.builder().threads();
  const Geometry& geometry = layer.geometry;
  const FilterLayout layout = {
      .order = layer.input_major ? FloatFilter::kInputMajor : FloatFilter::kOutputMajor,
      .groups = layer.groups};
  StagePtr best = ProductStage(layer, geometry, layout, planner);
  if (layer.groups != 1 || layer.input_major || layer.quantizes_input || layer.halves)
    return {std::move(best)};
  constexpr double kMargin = 0.8;  // A direct convolution chains best, and is the most precise.
  double least = kMargin * best->traits().cycles;
  [[maybe_unused]] const auto consider = [&](StagePtr stage) {
    if (!stage || stage->traits().cycles >= least) return;
    least = stage->traits().cycles;
    best = std::move(stage);
  };
  [[maybe_unused]] const Index parts = DivideUp(threads, layer.batch);
  if constexpr (IsBuilt("CONV_2D")) {
    consider(MakeWinogradStage(isa, geometry, layer.tail, parts));
    if (layer.has_constant_weights()) consider(MakeRowWinogradStage(isa, geometry, layer.tail));
  }
  // A build for a list of operators has it only for models that store their weights as sparse.
  if constexpr (IsBuilt("DENSIFY")) {
    if (layer.has_constant_weights())
      consider(MakeSparseStage(isa, geometry, *layer.filter, layer.tail, parts));
  }
  return {std::move(best)};
}

Stages DepthwiseStages(Isa isa, const Layer& layer) {
  Geometry geometry = layer.geometry;
  const Index multiplier = geometry.output.channels / geometry.input.channels;
  StagePtr repeat =
      multiplier > 1 ? MakeRepeatStage(isa, kFloatBytes, geometry.input, multiplier) : nullptr;
  geometry.input.channels = geometry.output.channels;
  return {.main = MakeDepthwiseStage({isa, layer.halves}, geometry, layer.tail),
          .before = std::move(repeat)};
}

Stages TransposeConvStages(const Layer& layer, Planner& planner) {
  const auto phases = PhasesOf(layer.geometry);
  const FilterLayout layout = {
      .order = FloatFilter::kPhases, .y = layer.geometry.y, .x = layer.geometry.x};
  return {.main = ProductStage(layer, phases.conv, layout, planner),
          .after = MakeSpreadStage(planner.isa(), kFloatBytes, phases.spread)};
}

// A pool or a resize, and any convolution that was moved before it.
Stages SpatialStages(Isa isa, const Layer& layer) {
  Geometry geometry = layer.geometry;
  geometry.input.channels = geometry.output.channels;
  Stages stages;
  if (layer.filter)
    stages.before =
        MakeConvStage(isa, {layer.geometry.input, geometry.input}, {.halves = layer.halves}, {});
  if constexpr (IsBuilt(ResizeBilinear::kName)) {
    if (const auto* op = layer.nodes.front()->As<ResizeBilinear>())
      stages.main = MakeResizeStage({isa, layer.halves}, geometry, *op, layer.tail);
  }
  if constexpr (IsBuilt("MAX_POOL_2D") || IsBuilt("AVERAGE_POOL_2D")) {
    const auto make = layer.kind == Layer::kMaxPool ? MakeMaxPoolStage : MakeAveragePoolStage;
    if (!stages.main)
      stages.main = make({isa, layer.halves}, geometry, layer.pad_counts, layer.tail);
  }
  return stages;
}

}  // namespace

Stages MakeStages(const Layer& layer, Planner& planner) {
  const Isa isa = planner.isa();
  if constexpr (IsBuilt("DEPTHWISE_CONV_2D")) {
    if (layer.kind == Layer::kDepthwise) return DepthwiseStages(isa, layer);
  }
  if (layer.kind == Layer::kConv) return ConvStages(layer, planner);
  if (layer.kind == Layer::kTransposeConv) return TransposeConvStages(layer, planner);
  if (layer.kind == Layer::kMean) return {MakeMeanStage(isa, layer.geometry.input)};
  if (layer.kind == Layer::kMap)
    return {MakeMapStage({isa, layer.halves}, layer.geometry.input, layer.tail)};
  if constexpr (kArchitectureHasHalves) {
    if (layer.kind == Layer::kConversion)
      return {MakeConversionStage(isa, layer.geometry, layer.tail)};
  }
  return SpatialStages(isa, layer);
}

}  // namespace circlet::cpu::f32
