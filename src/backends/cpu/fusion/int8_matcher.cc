// Finds runs of 8-bit layers in which each feeds only the next, and cuts them into chains.

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "backends/cpu/fusion/int8_chain.h"
#include "backends/cpu/fusion/int8_layers.h"
#include "backends/cpu/gemm/operands.h"
#include "backends/cpu/layers/byte_function.h"
#include "backends/cpu/layers/int8_binary.h"
#include "ops/nn/conv.h"

namespace circlet::cpu {
namespace {

// A layer and the element-wise nodes that follow it.
struct Stage {
  LayerNode layer;
  std::vector<const BoundNode*> nodes;
  std::vector<Finish> finishes = {};
  std::vector<const Operand*> others = {};  // For each finish: its other operand, or null.

  const Operand& output() const { return nodes.back()->Output(); }
};

// The layer that is `node`, or that follows it if it is a PAD.
std::optional<Stage> MatchLayer(const BoundNode& node, const Planner& planner) {
  if (IsLayer(node, planner.isa())) return Stage{{&node}, {&node}};
  const BoundNode* next =
      node.output_count() == 1 ? planner.FusableConsumer(node.Output()) : nullptr;
  if (next == nullptr || !IsLayer(*next, planner.isa()) || !AbsorbsPad(*next, node)) return {};
  return Stage{{next, &node}, {&node, next}};
}

bool AppendTable(Stage& stage, const Planner& planner) {
  const std::optional<ByteFunction> function = FindByteFunction(stage.output(), nullptr, planner);
  if (!function) return false;
  stage.nodes.insert(stage.nodes.end(), function->nodes.begin(), function->nodes.end());
  stage.finishes.emplace_back().table = function->table;
  stage.others.push_back(nullptr);
  return true;
}

bool AppendBinary(Stage& stage, const Planner& planner) {
  const BoundNode* node = planner.FusableConsumer(stage.output());
  if (node == nullptr || !IsByteBinary(*node)) return false;
  const bool other_is_first = node->Input(0).id != stage.output().id;
  const Operand& other = node->Input(other_is_first ? 0 : 1);
  if (other.shape != stage.output().shape) return false;
  stage.nodes.push_back(node);
  stage.finishes.push_back({.binary = BinaryKernelOf(*node, planner.isa()),
                            .constants = BinaryConstantsOf(*node),
                            .other = {},
                            .other_is_first = other_is_first});
  stage.others.push_back(&other);
  return true;
}

// Stores the tensor between two stages with its top bits inverted, which the first does for
// nothing and which saves the second from doing it.
void FlipBetween(Stage& first, Stage& second, Isa isa) {
  const DotLayout layout = DotLayoutOf(isa);
  if (layout.group != 4 || layout.Flip(FormatOf(first.output()).is_signed) == 0) return;
  if (!HasWeights(*second.layer.node)) return;
  if (first.finishes.empty()) {
    if (!HasWeights(*first.layer.node)) return;
    first.layer.flipped_output = true;
  } else {
    Finish& finish = first.finishes.back();
    finish.constants.range = finish.constants.range.Flipped();
    for (uint8_t& entry : finish.table) entry ^= 0x80;
  }
  second.layer.flipped_input = true;
}

// The pixels of `tensor` that anything reads.
Sampling PixelsNeeded(const Operand& tensor, const Planner& planner) {
  if (planner.sequence().Escapes(tensor)) return {};
  std::optional<Sampling> shared;
  for (const BoundNode* reader : planner.sequence().Consumers(tensor)) {
    if (!IsLayer(*reader, planner.isa()) || reader->Input(0).id != tensor.id) return {};
    const Sampling read = PixelsRead({reader});
    if (shared && *shared != read) return {};
    shared = read;
  }
  return shared.value_or(Sampling());
}

// Where all readers of a tensor skip pixels, as in a ResNet, their stride moves into the
// convolutions that make it.
void SkipUnreadPixels(std::span<Stage> stages, Planner& planner) {
  LayerNode& first = stages.front().layer;
  if (planner.IsSampled(first.input())) first.input_sampling = PixelsRead(first);
  Sampling needed = PixelsNeeded(stages.back().output(), planner);
  for (size_t i = stages.size(); i-- > 0; needed = PixelsRead(stages[i].layer)) {
    if (!needed.skips() || !stages[i].layer.node->Is<Conv2D>()) continue;
    stages[i].layer.sampling = needed;
    if (i + 1 < stages.size()) {
      stages[i + 1].layer.input_sampling = needed;
    } else {
      planner.NoteSampled(stages[i].output());
    }
  }
}

// Where each chain ends, for the least estimated time.
std::vector<size_t> ChooseCuts(std::span<const BatchedLayer> layers, int threads) {
  std::vector<LayerPlan> plans;
  for (const BatchedLayer& layer : layers) plans.push_back(layer.layer->plan());
  const auto joins = [&](size_t i) {
    return layers[i].batches == layers[i + 1].batches &&
           plans[i].y.output == plans[i + 1].y.input &&
           plans[i].output_row_bytes() == plans[i + 1].input_row_bytes;
  };
  // For the layers from i on: their best time, and the end of their first chain.
  std::vector<double> cycles(layers.size());
  std::vector<size_t> ends(layers.size());
  for (size_t i = layers.size(); i-- > 0;) {
    cycles[i] = std::numeric_limits<double>::infinity();
    for (size_t end = i + 1; end <= std::min(i + kMaxChainLinks, layers.size()); ++end) {
      if (end > i + 1 && !joins(end - 2)) break;
      const std::span<const LayerPlan> chain(&plans[i], end - i);
      const double total = ScheduleChain(chain, layers[i].batches, threads).cycles +
                           (end < layers.size() ? cycles[end] : 0);
      if (total < cycles[i]) std::tie(cycles[i], ends[i]) = std::pair(total, end);
    }
  }
  std::vector<size_t> cuts;
  for (size_t i = 0; i < layers.size(); i = ends[i]) cuts.push_back(ends[i]);
  return cuts;
}

void AddChain(std::span<Stage> stages, std::span<BatchedLayer> layers, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  std::vector<ChainLink> links;
  std::vector<const BoundNode*> nodes;
  for (size_t i = 0; i < stages.size(); ++i) {
    Stage& stage = stages[i];
    for (size_t f = 0; f < stage.finishes.size(); ++f) {
      stage.finishes[f].other = builder.Read(stage.others[f]);
    }
    links.push_back({std::move(layers[i].layer), std::move(stage.finishes), stage.layer.sampling});
    nodes.insert(nodes.end(), stage.nodes.begin(), stage.nodes.end());
  }
  Chain chain(planner.isa(), std::move(links), layers[0].batches, builder.threads());
  const Buffer input = builder.Read(stages.front().layer.input());
  const Buffer output = builder.Write(stages.back().output());
  builder.AddStep(stages.size() > 1 ? "q8_chain" : "q8_layer", nodes,
                  std::move(chain).ToStep(input, output, builder));
}

void PlanStages(std::span<Stage> stages, Planner& planner) {
  SkipUnreadPixels(stages, planner);
  for (size_t i = 1; i < stages.size(); ++i) FlipBetween(stages[i - 1], stages[i], planner.isa());
  std::vector<BatchedLayer> layers;
  for (const Stage& stage : stages) layers.push_back(MakeLayer(stage.layer, planner));
  size_t begin = 0;
  for (const size_t end : ChooseCuts(layers, planner.builder().threads())) {
    AddChain(stages.subspan(begin, end - begin), std::span(layers).subspan(begin, end - begin),
             planner);
    begin = end;
  }
}

}  // namespace

void BuildLayer(const BoundNode& node, Planner& planner) {
  Stage stage = {{&node}, {&node}};
  PlanStages({&stage, 1}, planner);
}

std::optional<Group> MatchLayers(const BoundNode& node, const Planner& planner) {
  std::vector<Stage> stages;
  Group group;
  for (const BoundNode* next = &node; next != nullptr;) {
    std::optional<Stage> stage = MatchLayer(*next, planner);
    if (!stage || (!stages.empty() && stage->layer.input().id != stages.back().output().id)) break;
    while (AppendTable(*stage, planner) || AppendBinary(*stage, planner)) continue;
    next = planner.FusableConsumer(stage->output());
    group.nodes.insert(group.nodes.end(), stage->nodes.begin(), stage->nodes.end());
    stages.push_back(std::move(*stage));
  }
  if (stages.empty()) return {};
  group.plan = [stages = std::move(stages)](Planner& later) mutable { PlanStages(stages, later); };
  return group;
}

}  // namespace circlet::cpu
