#include "backends/cpu/fusion/network.h"

#include "backends/cpu/layers/conv_stage.h"
#include "backends/cpu/layers/pixel_stage.h"
#include "backends/cpu/layers/resize_stage.h"
#include "backends/cpu/layers/row_winograd_stage.h"
#include "backends/cpu/layers/window_stage.h"
#include "backends/cpu/layers/winograd_stage.h"
#include "kernel_list.h"

namespace circlet::cpu::f32 {
namespace {

// A layer's stages. Only one of them has weights, and only the main one has a tail.
struct Stages {
  StagePtr main = nullptr;
  StagePtr before = nullptr;
  StagePtr after = nullptr;
};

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
  StagePtr repeat = multiplier > 1 ? MakeRepeatStage(geometry.input, multiplier) : nullptr;
  geometry.input.channels = geometry.output.channels;
  return {.main = MakeDepthwiseStage(isa, geometry, layer.tail), .before = std::move(repeat)};
}

// Along one axis, output i of a transposed convolution is phase (i + pad) % step of position
// (i + pad) / step of a plain one.
struct PhaseAxis {
  PhaseAxis(const Slide& slide, Index outputs) {
    const Index taps = DivideUp(slide.size, slide.step);
    const Index skipped = std::min(slide.pad / slide.step, taps - 1);
    conv = {.size = taps, .pad = taps - 1 - skipped};
    spread = {.step = slide.step, .pad = slide.pad - skipped * slide.step};
    positions = DivideUp(outputs + spread.pad, slide.step);
  }

  Slide conv;
  Slide spread;
  Index positions;
};

Stages TransposeConvStages(Isa isa, const Layer& layer) {
  const Geometry& geometry = layer.geometry;
  const PhaseAxis y(geometry.y, geometry.output.height);
  const PhaseAxis x(geometry.x, geometry.output.width);
  const Extent phases = {y.positions, x.positions,
                         geometry.output.channels * geometry.y.step * geometry.x.step};
  const FilterLayout layout = {.order = FilterLayout::kPhases, .y = geometry.y, .x = geometry.x};
  return {.main = MakeConvStage(isa, {geometry.input, phases, y.conv, x.conv}, layout, layer.tail),
          .after = MakeSpreadStage(isa, {phases, geometry.output, y.spread, x.spread})};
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

Stages MakeStages(Isa isa, const Layer& layer, int threads) {
  if constexpr (IsBuilt("DEPTHWISE_CONV_2D")) {
    if (layer.kind == Layer::kDepthwise) return DepthwiseStages(isa, layer);
  }
  if (layer.kind == Layer::kConv) return ConvStages(isa, layer, threads);
  if (layer.kind == Layer::kTransposeConv) return TransposeConvStages(isa, layer);
  if (layer.kind == Layer::kMean) return {MakeSumStage(isa, layer.geometry.input)};
  if (layer.kind == Layer::kMap) return {MakeMapStage(isa, layer.geometry.input, layer.tail)};
  return SpatialStages(isa, layer);
}

class NetworkBuilder {
 public:
  explicit NetworkBuilder(Network& network)
      : isa_(network.isa), links_(network.links), values_(network.values) {}

  void Add(Layer& layer, Stages stages) {
    earliest_ = 0;
    for (const Operand* whole : {layer.filter, layer.bias, layer.scale}) NeedWhole(whole);
    const int addend = layer.addend ? FindAddend(layer) : kNone;
    int value = FindRows(*layer.input, layer.geometry.input);
    if (stages.before) value = Append(layer, std::move(stages.before), value, false);
    Note(addend);
    value = Append(layer, std::move(stages.main), value, true);
    links_.back().addend = addend;
    if (stages.after) value = Append(layer, std::move(stages.after), value, false);
    values_[value].tensor = layer.output;
    values_[value].first_channel = layer.first_channel;
  }

 private:
  int FindProduced(const Operand* tensor) const {
    for (int v = static_cast<int>(values_.size()) - 1; tensor != nullptr && v >= 0; --v) {
      if (values_[v].tensor == tensor && values_[v].producer != kNone) return v;
    }
    return kNone;
  }

  void NeedWhole(const Operand* tensor) {
    const int value = FindProduced(tensor);
    if (value != kNone) earliest_ = std::max(earliest_, values_[value].producer + 1);
  }

  // A mean has no rows until its chain is over.
  int FindRows(const Operand& tensor, const Extent& extent) {
    const int value = FindProduced(&tensor);
    if (value != kNone && values_[value].extent == extent && values_[value].first_channel < 0 &&
        !links_[values_[value].producer].is_mean()) {
      return value;
    }
    NeedWhole(&tensor);
    values_.push_back({.extent = extent, .tensor = &tensor});
    return static_cast<int>(values_.size()) - 1;
  }

  int FindAddend(Layer& layer) {
    if (const auto& sampling = layer.addend_sampling) {
      return Append(layer, MakeSampleStage(isa_, *sampling),
                    FindRows(*layer.addend, sampling->input), false);
    }
    const Extent& output = layer.geometry.output;
    return FindRows(*layer.addend, {output.height, output.width, layer.tail.addend_channels});
  }

  // That the next link reads `value`.
  void Note(int value) {
    if (value == kNone) return;
    ++values_[value].reads;
    values_[value].last_reader = static_cast<int>(links_.size());
  }

  int Append(Layer& layer, StagePtr stage, int input, bool main) {
    Note(input);
    const int output = static_cast<int>(values_.size());
    values_.push_back(
        {.extent = stage->geometry().output, .producer = static_cast<int>(links_.size())});
    links_.push_back({.stage = std::move(stage),
                      .layer = &layer,
                      .input = input,
                      .output = output,
                      .earliest = earliest_,
                      .main = main});
    return output;
  }

  Isa isa_;
  std::vector<Link>& links_;
  std::vector<Value>& values_;
  int earliest_ = 0;
};

}  // namespace

Network::Network(Isa isa, int threads, std::vector<Layer>& layers) : isa(isa) {
  SkipUnreadPixels(layers);
  NetworkBuilder builder(*this);
  for (Layer& layer : layers) builder.Add(layer, MakeStages(isa, layer, threads));
}

Index Network::PixelStride(const Value& value) const {
  // At a multiple of this, a column of pixels falls into an eighth of L1's sets or fewer.
  constexpr Index kConflictFloats = 128;
  const Index lanes = VectorBytes(isa) / kFloatBytes;
  const Index channels = value.extent.channels;
  if (value.first_channel >= 0) return value.tensor->shape.back();
  if (value.is_tensor() || channels <= lanes) return channels;
  const Index stride = RoundUp(channels, lanes);
  return stride % kConflictFloats == 0 ? stride + kLineFloats : stride;
}

}  // namespace circlet::cpu::f32
