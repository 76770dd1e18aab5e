#include "backends/cpu/fusion/int8_chain.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "backends/cpu/machine/dispatch.h"

namespace circlet::cpu {
namespace {

// Rough costs in cycles, for comparing schedules.
constexpr double kForkCycles = 3000;       // Waking the other threads and waiting for them.
constexpr double kCallCycles = 300;        // Starting a layer on a strip.
constexpr double kFarByteCycles = 1 / 8.;  // Fetching a byte from beyond this core's L2.

// For each layer, how many of its output rows go into `rows` rows of the last.
std::array<Index, kMaxChainLinks> RowsNeeded(std::span<const LayerPlan> layers, Index rows) {
  std::array<Index, kMaxChainLinks> needed = {};
  for (size_t i = layers.size(); i-- > 0;) {
    needed[i] = rows;
    rows = std::min<Index>(layers[i].y.Span(rows), layers[i].y.input);
  }
  return needed;
}

// As many as keep the strips within a third of L2, beside weights and the layers' own scratch.
Index StripRows(std::span<const LayerPlan> layers, Index task_rows) {
  const auto strip_bytes = [&](Index rows) {
    const auto needed = RowsNeeded(layers, rows);
    Index bytes = 0;
    for (size_t i = 0; i + 1 < layers.size(); ++i)
      bytes += needed[i] * layers[i].output_row_bytes();
    return bytes;
  };
  Index rows = task_rows;
  while (rows > 2 && strip_bytes(rows) > MachineCaches().l2 / 3)
    rows = RoundUp(rows * 2 / 3 - 1, 2);
  return std::max<Index>(rows, 1);
}

ChainSchedule Estimate(std::span<const LayerPlan> layers, Index batches, Index row_parts,
                       Index block_parts) {
  const LayerPlan& last = layers.back();
  const Index task_rows = DivideUp(batches * last.y.output, row_parts);
  const Index image_rows = std::min<Index>(task_rows, last.y.output);
  const double images = 1.0 * task_rows / image_rows;
  const double share = 1.0 * DivideUp(last.blocks(), block_parts) / last.blocks();
  ChainSchedule schedule = {row_parts, block_parts, StripRows(layers, image_rows)};
  const double strips = images * DivideUp(image_rows, schedule.strip_rows);
  const auto needed = RowsNeeded(layers, image_rows);
  double weight_bytes = 0;
  for (size_t i = 0; i < layers.size(); ++i) {
    schedule.cycles += images * needed[i] * share * layers[i].row_cycles + strips * kCallCycles;
    weight_bytes += share * layers[i].weight_bytes;
  }
  const double l2 = MachineCaches().l2;
  double far_bytes = weight_bytes * (weight_bytes > l2 / 3 ? strips : 1);
  const double input_bytes = images * layers[0].y.Span(needed[0]) * layers[0].input_row_bytes;
  // A large input was also written out of the cache; a shared one comes from other cores.
  if (input_bytes > l2 / 3 || block_parts > 1) far_bytes += 2 * input_bytes;
  // Channels that one core makes are read by all, and each line must be taken back to be written.
  constexpr double kSharedOutputWeight = 8;
  if (block_parts > 1)
    far_bytes += kSharedOutputWeight * share * task_rows * last.output_row_bytes();
  schedule.cycles += far_bytes * kFarByteCycles + (row_parts * block_parts > 1 ? kForkCycles : 0);
  return schedule;
}

// A piece of the rows makes another pass over the weights. A piece of the channels needs a single
// layer, and a part that lies within one image.
void CutIntoPieces(std::span<const LayerPlan> layers, Index batches, ChainSchedule& schedule) {
  constexpr Index kLeastPixels = 48;
  const LayerPlan& last = layers.back();
  const Index rows = batches * last.y.output / schedule.row_parts;
  const Index by_rows =
      CountPieces(schedule.cycles, rows / DivideUp(kLeastPixels, last.output_width));
  const Index by_blocks = layers.size() == 1 && batches == 1
                              ? CountPieces(schedule.cycles, last.blocks() / schedule.block_parts)
                              : 1;
  schedule.pieces_by_blocks = by_rows < std::min<Index>(by_blocks, 4);
  schedule.pieces = schedule.pieces_by_blocks ? by_blocks : by_rows;
  if (schedule.pieces <= 2) schedule.cycles += ImbalanceCycles(schedule.cycles);
}

}  // namespace

ChainSchedule ScheduleChain(std::span<const LayerPlan> layers, Index batches, int threads) {
  const Index rows = batches * layers.back().y.output;
  const Index blocks = layers.size() == 1 ? layers.back().blocks() : 1;
  ChainSchedule best = Estimate(layers, batches, 1, 1);
  for (Index block_parts = 1; block_parts <= std::min<Index>(blocks, threads); ++block_parts) {
    const ChainSchedule schedule =
        Estimate(layers, batches, std::min(rows, threads / block_parts), block_parts);
    if (schedule.cycles < best.cycles) best = schedule;
  }
  if (threads > 1 && best.row_parts * best.block_parts == threads)
    CutIntoPieces(layers, batches, best);
  return best;
}

// One task's way through one image.
struct Chain::Pass {
  const uint8_t* input;
  std::byte* scratch;
  Index image;
  Interval blocks;
  bool same_rows = false;                          // As in LayerCall.
  std::array<Interval, kMaxChainLinks> held = {};  // The rows in each link's strip.
};

Chain::Chain(Isa isa, std::vector<ChainLink> links, Index batches, int threads)
    : kernels_(SimdKernels<PointwiseKernels>(isa)), links_(std::move(links)), batches_(batches) {
  if (links_.size() == 1 && !links_[0].sampling.skips()) {
    if (auto flattened = links_[0].layer->Flattened(batches)) {
      links_[0].layer = std::move(flattened);
      batches_ = 1;
    }
  }
  size_t bytes = 0;
  for (const ChainLink& link : links_) {
    plans_.push_back(link.layer->plan());
    bytes = std::max<size_t>(bytes, RoundUp(plans_.back().scratch_bytes, kAlignment));
  }
  schedule_ = ScheduleChain(plans_, batches_, threads);
  const auto needed = RowsNeeded(plans_, schedule_.strip_rows);
  for (size_t i = 0; i + 1 < links_.size(); ++i) {
    strip_offsets_.push_back(bytes);
    bytes += RoundUp(needed[i] * plans_[i].output_row_bytes(), kAlignment);
  }
  pass_offset_ = bytes;
}

// `output` is the first of `rows`.
void Chain::Combine(const Finish& finish, const Sampling& sampling, const LayerPlan& plan,
                    Index image, Interval rows, Interval channels, uint8_t* output) const {
  const Index pixel = plan.output_channels;
  const auto combine = [&](Index first_other, uint8_t* values, Index pixels) {
    const uint8_t* other = finish.other.data<uint8_t>() + first_other * pixel + channels.begin;
    values += channels.begin;
    const Index other_stride = sampling.x_step * pixel;
    BinaryRuns runs = {channels.size(), pixels, pixel, pixel, pixel};
    (finish.other_is_first ? runs.a_stride : runs.b_stride) = other_stride;
    if (channels.size() == other_stride) runs = {pixels * pixel};
    finish.binary(finish.constants, finish.other_is_first ? other : values,
                  finish.other_is_first ? values : other, values, runs);
  };
  if (!sampling.skips()) {
    return combine((image * plan.y.output + rows.begin) * plan.output_width, output,
                   rows.size() * plan.output_width);
  }
  for (Index y = rows.begin; y < rows.end; ++y, output += plan.output_row_bytes()) {
    combine((image * sampling.height + y * sampling.y_step) * sampling.width, output,
            plan.output_width);
  }
}

void Chain::RunFinishes(const Pass& pass, size_t link, Interval rows, uint8_t* output) const {
  const LayerPlan& plan = plans_[link];
  Interval channels = {0, plan.output_channels};
  if (link + 1 == links_.size()) {
    channels = {pass.blocks.begin * plan.block_channels,
                std::min(pass.blocks.end * plan.block_channels, channels.end)};
  }
  const Index bytes = rows.size() * plan.output_row_bytes();
  const Index run = channels.size() == plan.output_channels ? bytes : channels.size();
  for (const Finish& finish : links_[link].finishes) {
    if (finish.binary != nullptr) {
      Combine(finish, links_[link].sampling, plan, pass.image, rows, channels, output);
      continue;
    }
    for (Index at = channels.begin; at < bytes; at += std::max(run, plan.output_channels))
      kernels_.look_up(finish.table.data(), output + at, output + at, run);
  }
}

// Makes the strip of `link` hold `rows`, keeping those that it already has.
InputRows Chain::Supply(Pass& pass, size_t link, Interval rows) const {
  auto* strip = reinterpret_cast<uint8_t*>(pass.scratch + strip_offsets_[link]);
  const Index row_bytes = plans_[link].output_row_bytes();
  const Interval held = std::exchange(pass.held[link], rows);
  const Index kept = std::max<Index>(held.end - rows.begin, 0);
  if (kept > 0)
    std::memmove(strip, strip + (rows.begin - held.begin) * row_bytes, kept * row_bytes);
  if (kept < rows.size())
    Produce(pass, link, {rows.begin + kept, rows.end}, strip + kept * row_bytes);
  return {strip, rows.begin};
}

void Chain::Produce(Pass& pass, size_t link, Interval rows, uint8_t* output) const {
  const LayerPlan& plan = plans_[link];
  const InputRows input =
      link == 0 ? InputRows{pass.input} : Supply(pass, link - 1, plan.y.Inputs(rows));
  const Interval blocks = link + 1 == links_.size() ? pass.blocks : Interval{0, plan.blocks()};
  links_[link].layer->Run({input, output, rows, blocks, pass.scratch, pass.same_rows});
  if (!links_[link].finishes.empty()) RunFinishes(pass, link, rows, output);
}

void Chain::RunRows(Pass& pass, Interval rows, uint8_t* output) const {
  for (Index row = rows.begin; row < rows.end; row += schedule_.strip_rows) {
    Produce(pass, links_.size() - 1, {row, std::min(row + schedule_.strip_rows, rows.end)},
            output + row * plans_.back().output_row_bytes());
  }
}

void Chain::RunPiece(Index part, Piece piece, const uint8_t* input, uint8_t* output,
                     std::byte* scratch) const {
  const LayerPlan& first = plans_.front();
  const LayerPlan& last = plans_.back();
  const Index height = last.y.output;
  Interval rows =
      Interval{0, batches_ * height}.Part(part / schedule_.block_parts, schedule_.row_parts);
  Interval blocks =
      Interval{0, last.blocks()}.Part(part % schedule_.block_parts, schedule_.block_parts);
  Interval& cut = schedule_.pieces_by_blocks ? blocks : rows;
  cut = piece.Of(cut);
  Pass& pass = *reinterpret_cast<Pass*>(scratch + pass_offset_);
  for (Index image = rows.begin / height; image * height < rows.end; ++image) {
    if (!piece.follows || pass.image != image)
      pass = {input + image * first.y.input * first.input_row_bytes, scratch, image, blocks};
    pass.blocks = blocks;
    pass.same_rows = piece.follows && schedule_.pieces_by_blocks;
    const Index top = image * height;
    RunRows(pass, {std::max<Index>(rows.begin - top, 0), std::min(rows.end - top, height)},
            output + top * last.output_row_bytes());
  }
}

StepFunction Chain::ToStep(Buffer input, Buffer output, PlanBuilder& builder) && {
  Sharing sharing(schedule_.row_parts * schedule_.block_parts, schedule_.pieces,
                  pass_offset_ + sizeof(Pass), builder);
  return [=, chain = std::move(*this), sharing = std::move(sharing)](StepContext& context) mutable {
    sharing.Run(context, [&](Index part, Piece piece, std::byte* scratch) {
      chain.RunPiece(part, piece, input.data<uint8_t>(), output.data<uint8_t>(), scratch);
    });
  };
}

}  // namespace circlet::cpu
