#include "backends/cpu/fusion/network.h"

#include <unordered_map>

#include "backends/cpu/fusion/halves.h"
#include "backends/cpu/fusion/rewrites.h"
#include "backends/cpu/layers/copy_stage.h"
#include "backends/cpu/layers/float_layer.h"
#include "backends/cpu/layers/int8_layer.h"
#include "circlet/options.h"
#include "kernel_list.h"

namespace circlet::cpu {
namespace {

Stages MakeStages(const Layer& layer, Planner& planner) {
  if (layer.kind == Layer::kSlice) {
    return {MakeCopyStage(planner.isa(), layer.element_bytes(), layer.geometry,
                          layer.first_input_channel)};
  }
  if constexpr (IsBuilt(ResizeNearestNeighbor::kName)) {
    if (layer.kind == Layer::kNearest) {
      return {MakeNearestStage(planner.isa(), layer.element_bytes(), layer.geometry,
                               *layer.head->As<ResizeNearestNeighbor>())};
    }
  }
  return layer.is_float() ? f32::MakeStages(layer, planner) : MakeQuantizedStages(layer, planner);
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
    if (layer.rereads) --values_[value].reads;
    if (stages.before) value = Append(layer, std::move(stages.before), value, false);
    Note(addend);
    value = Append(layer, std::move(stages.main), value, true);
    links_.back().addend = addend;
    if (stages.after) value = Append(layer, std::move(stages.after), value, false);
    produced_[layer.output] = value;
    values_[value].tensor = layer.output;
    values_[value].first_channel = layer.first_channel;
  }

 private:
  int FindProduced(const Operand* tensor) const {
    const auto found = produced_.find(tensor);
    return found == produced_.end() ? kNone : found->second;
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
    values_.push_back({.extent = extent, .type = tensor.dtype, .tensor = &tensor});
    return static_cast<int>(values_.size()) - 1;
  }

  int FindAddend(Layer& layer) {
    const int whole = FindRows(*layer.addend, layer.addend_extent());
    if (!layer.addend_sampling) return whole;
    return Append(layer, MakeCopyStage(isa_, layer.element_bytes(), *layer.addend_sampling), whole,
                  false);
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
    values_.push_back({.extent = stage->geometry().output,
                       .type = layer.type(),
                       .producer = static_cast<int>(links_.size())});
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
  std::unordered_map<const Operand*, int> produced_;  // The last value written to each.
  int earliest_ = 0;
};

}  // namespace

Network::Network(std::vector<Layer>& layers, Planner& planner) : isa(planner.isa()) {
  SkipUnreadPixels(layers);
  FlipInnerBytes(layers, isa);
  if constexpr (f32::kArchitectureHasHalves) {
    if (planner.builder().options().precision == Precision::kFast && MayUse(isa, Feature::kFp16)) {
      ComputeInHalves(layers, isa, half_images,
                      [&](const Layer& layer) { return MakeStages(layer, planner).cycles(); });
    }
  }
  NetworkBuilder builder(*this);
  for (Layer& layer : layers) builder.Add(layer, MakeStages(layer, planner));
}

Index Network::PixelStride(const Value& value) const {
  // At a multiple of this, a column of pixels falls into an eighth of L1's sets or fewer.
  constexpr Index kConflictBytes = 512;
  if (value.first_channel >= 0) return value.tensor->shape.back() * value.element_bytes();
  const Index dense = value.extent.channels * value.element_bytes();
  if (value.is_tensor() || !value.is_float() || dense <= VectorBytes(isa)) return dense;
  const Index stride = RoundUp(dense, VectorBytes(isa));
  return stride % kConflictBytes == 0 ? stride + Index{kAlignment} : stride;
}

}  // namespace circlet::cpu
