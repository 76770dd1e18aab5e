#include <string>

#include "backends/cpu/fusion/chain.h"
#include "base/checked.h"

namespace circlet::cpu {
namespace {

const char* PrefixOf(const Layer& layer) {
  const DataType type = layer.type();
  if (layer.halves) return "f16_";
  return type == DataType::kFloat32 ? "f32_" : type == DataType::kInt16 ? "q16_" : "q8_";
}

class ChainBuilder {
 public:
  ChainBuilder(Network& network, PlanBuilder& builder)
      : network_(network), builder_(builder), stored_(network.values.size()) {
    for (const Link& link : network.links) packed_.push_back(PackOnce(link));
  }

  void Add(const ChainShape& shape) {
    Chain chain;
    chain.batch = network_.links[shape.begin].layer->batch;
    chain.floats = network_.links[shape.begin].layer->is_float();
    chain.parts = shape.parts;
    chain.members.resize(shape.size());
    // Packing may add steps, which must come before this one's buffers are declared.
    for (int s = 0; s < shape.size(); ++s) FindWeights(shape.begin + s, chain.members[s]);
    chain.pieces = shape.size() == 1 ? DivideLoneStage(shape, chain.batch) : shape.pieces;
    for (Index band = 0; shape.size() > 1 && band < shape.parts; ++band) {
      chain.bands.push_back(ScheduleBand(network_, shape, band));
    }
    std::string name;
    std::vector<const BoundNode*> nodes;
    Index stage_bytes = 0;
    for (int s = 0; s < shape.size(); ++s) {
      const Link& link = network_.links[shape.begin + s];
      name.append(s == 0 ? PrefixOf(*link.layer) : "+").append(link.stage->traits().name);
      if (link.main) nodes.insert(nodes.end(), link.layer->nodes.begin(), link.layer->nodes.end());
      stage_bytes = std::max(stage_bytes, link.stage->traits().scratch_bytes);
      AddMember(shape, s, chain);
    }
    for (const Chain::Member& member : chain.members) OfferInPlace(chain, member);
    if (nodes.empty()) nodes.push_back(network_.links[shape.begin].layer->head);
    chain.sharing = Sharing(chain.batch * chain.parts, chain.pieces,
                            chain.stage_scratch + stage_bytes, builder_);
    builder_.AddStep(name, nodes, std::move(chain));
  }

 private:
  // Returns the number of pieces in each part.
  Index DivideLoneStage(const ChainShape& shape, Index batch) {
    Stage& stage = *network_.links[shape.begin].stage;
    const Index units = stage.Divide(shape.parts);
    if (builder_.threads() == 1 || batch * shape.parts < builder_.threads()) return 1;
    return CountPieces(stage.traits().cycles / shape.parts, units);
  }

  // Empty unless the link has constant weights.
  std::span<const uint8_t> PackOnce(const Link& link) {
    const Stage::Traits& traits = link.stage->traits();
    if (!traits.packs || !link.layer->has_constant_weights()) return {};
    const Layer& layer = *link.layer;
    const auto packed = link.stage->Store(builder_.weights(), *layer.filter, layer.bias);
    return {reinterpret_cast<const uint8_t*>(packed.data()), packed.size()};
  }

  void FindWeights(int index, Chain::Member& member) {
    member.packed = packed_[index].data();
    // The next matrix product may follow a depthwise convolution.
    for (int next = index + 1; next <= index + 2 && next < std::ssize(packed_); ++next) {
      if (member.upcoming.empty() && network_.links[next].layer->kind == Layer::kConv)
        member.upcoming = packed_[next];
    }
    const Stage& stage = *network_.links[index].stage;
    const Layer& layer = *network_.links[index].layer;
    if (!stage.traits().packs || member.packed != nullptr) return;
    const Buffer filter = builder_.Read(*layer.filter);
    const Buffer bias = builder_.Read(layer.bias);
    member.repacked = builder_.NewPrivate(stage.traits().weight_bytes);
    const Buffer packed = builder_.WritePrivate(member.repacked);
    builder_.AddStep("f32_pack", NodeList(&layer.head, 1),
                     [&stage, filter, bias, packed](StepContext&) {
                       stage.Pack(filter.data<float>(), bias.data<float>(), packed.data<float>());
                     });
  }

  Chain::Place Whole(const Value& value, Buffer buffer) const {
    const Index row = network_.RowBytes(value);
    return {.buffer = buffer,
            .offset = std::max<Index>(value.first_channel, 0) * value.element_bytes(),
            .image_stride = CheckedProduct({value.extent.height, row}),
            .pixel_stride = network_.PixelStride(value),
            .row_stride = row};
  }

  Chain::Place Source(const ChainShape& shape, int index, const Chain& chain) {
    if (index == kNone) return {};
    const Value& value = network_.values[index];
    if (value.producer >= shape.begin) return chain.members[value.producer - shape.begin].output;
    return Whole(value, value.is_tensor() ? builder_.Read(*value.tensor)
                                          : builder_.ReadPrivate(stored_[index]));
  }

  Chain::Place Target(const ChainShape& shape, int stage, Chain& chain) {
    const int index = network_.links[shape.begin + stage].output;
    const Value& value = network_.values[index];
    if (value.is_tensor()) return Whole(value, builder_.Write(*value.tensor));
    Chain::Place place = Whole(value, {});
    if (network_.Outlives(shape.begin + stage, shape.end)) {
      stored_[index] = builder_.NewPrivate(CheckedProduct({chain.batch, place.image_stride}));
      place.buffer = builder_.WritePrivate(stored_[index]);
      return place;
    }
    Index rows = 0;
    for (const BandSchedule& band : chain.bands) rows = std::max(rows, band.live_rows[stage]);
    if (value.is_float()) place.ring_rows = rows;
    place.stage = stage;
    place.offset = chain.stage_scratch;
    chain.stage_scratch += RoundUp(rows * place.row_stride, kAlignment);
    return place;
  }

  // Storing over the addend saves fetching the output's cache lines.
  void OfferInPlace(const Chain& chain, const Chain::Member& member) {
    const Buffer addend = member.addend.buffer;
    const auto uses_addend = [&](const Chain::Member& other) {
      return other.input.buffer == addend || other.output.buffer == addend ||
             other.scale == addend || (&other != &member && other.addend.buffer == addend);
    };
    if (addend && member.output.buffer && member.stage->traits().in_place &&
        member.addend.pixel_stride == member.output.pixel_stride && member.output.offset == 0 &&
        std::none_of(chain.members.begin(), chain.members.end(), uses_addend)) {
      builder_.AllowInPlace(member.output.buffer, addend);
    }
  }

  void AddMember(const ChainShape& shape, int stage, Chain& chain) {
    Link& link = network_.links[shape.begin + stage];
    Layer& layer = *link.layer;
    Chain::Member& member = chain.members[stage];
    member.input = Source(shape, link.input, chain);
    member.addend = Source(shape, link.addend, chain);
    member.output = Target(shape, stage, chain);
    if (member.repacked) builder_.ReadPrivate(member.repacked);
    const Index channels = layer.geometry.output.channels;
    if (layer.scale && link.main) {
      member.scale = builder_.Read(*layer.scale);
      member.scale_stride =
          layer.scale->elements() == channels ? 0 : channels * layer.element_bytes();
    }
    if (link.main) member.constants = std::move(layer.constants);
    member.scales_by_constants = layer.scales_by_constants;
    member.stage = std::move(link.stage);
    if (link.is_mean()) {
      member.totals = builder_.Scratch(
          CheckedProduct({chain.batch, chain.parts, chain.pieces, member.totals_bytes()}));
    }
  }

  Network& network_;
  PlanBuilder& builder_;
  std::vector<std::span<const uint8_t>> packed_;  // For each link.
  std::vector<Buffer> stored_;  // For each value that outlives its chain in a private layout.
};

}  // namespace

void PlanLayers(std::vector<Layer> layers, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  Network network(layers, planner);
  ChainBuilder chains(network, builder);
  for (const ChainShape& shape : CutIntoChains(network, builder.threads())) chains.Add(shape);
}

}  // namespace circlet::cpu
