#include "backends/cpu/layers/byte_stage.h"

#include <cstring>

namespace circlet::cpu {
namespace {

class ByteMapStage final : public ByteStage {
 public:
  ByteMapStage(Isa isa, const Extent& extent, const ByteTail& tail)
      : ByteStage(isa, {extent, extent}, tail, extent.channels) {
    traits_ = {.name = "map", .cycles = TailCycles(), .in_place = !tail.first_table};
  }

 private:
  const Image& Compute(const StageCall& call, const Tile&) const override { return call.input; }

  bool Flatten() override {
    geometry_ = Flat();
    return true;
  }
};

}  // namespace

void ByteTail::Flip() {
  std::optional<ByteTable>& table = binary != nullptr ? last_table : first_table;
  if (table) {
    for (uint8_t& entry : *table) entry ^= 0x80;
  } else {
    constants.range = constants.range.Flipped();
  }
}

ByteStage::ByteStage(Isa isa, const Geometry& geometry, const ByteTail& tail, Index block_channels)
    : Stage(geometry),
      tables_(TableKernelsOf(isa)),
      tail_(tail),
      block_channels_(block_channels),
      lanes_(VectorBytes(isa)) {}

Geometry ByteStage::Flat() const {
  const Index pixels = geometry_.output.pixels();
  return {{pixels, 1, geometry_.input.channels}, {pixels, 1, geometry_.output.channels}};
}

double ByteStage::TailCycles() const {
  constexpr double kVectorCycles = 12;
  const int parts =
      tail_.first_table.has_value() + (tail_.binary != nullptr) + tail_.last_table.has_value();
  return kVectorCycles * parts * geometry_.output.elements() / lanes_;
}

// Rows keep a thread on the pixels that it has made; blocks of channels spare it weights.
Index ByteStage::Divide(Index parts) {
  flat_ = Flatten();
  const Extent& output = geometry_.output;
  split_ = BestSplit(parts, blocks(), [&](Split split) {
    constexpr double kFarBytesPerCycle = 8;
    // Channels that one core makes are read by all, and each line must be taken back to be written.
    constexpr double kSharedOutputWeight = 8;
    const double rows = 1.0 * DivideUp(output.height, split.row_parts) / output.height;
    const double cols = 1.0 * DivideUp(blocks(), split.col_parts) / blocks();
    const double crossing =
        rows * (2.0 * geometry_.input.elements() + kSharedOutputWeight * cols * output.elements());
    return traits_.cycles * rows * cols +
           (traits_.weight_bytes * cols + (split.col_parts > 1 ? crossing : 0)) / kFarBytesPerCycle;
  });
  // Each piece of the rows makes another pass over the weights.
  const Index stretches =
      output.height / split_.row_parts / DivideUp(kLeastStripPixels, output.width);
  const Index part_blocks = blocks() / split_.col_parts;
  pieces_by_blocks_ = stretches < std::min<Index>(part_blocks, 8);
  return pieces_by_blocks_ ? part_blocks : stretches;
}

void ByteStage::LookUp(const ByteTable& table, const Image& from, const Image& to,
                       const Tile& tile) const {
  const Index pixels = tile.rows.size() * geometry_.output.width;
  const Index count = tile.channels.size();
  const bool dense = from.pixel_stride == count && to.pixel_stride == count;
  tables_.look_up(table.data(), from.Row(tile.rows.begin) + tile.channels.begin,
                  to.Row(tile.rows.begin) + tile.channels.begin,
                  dense ? BinaryRuns{pixels * count}
                        : BinaryRuns{count, pixels, from.pixel_stride, 0, to.pixel_stride});
}

void ByteStage::Combine(const Image& from, const StageCall& call, const Tile& tile) const {
  const Interval rows = tile.rows, channels = tile.channels;
  const Index count = channels.size();
  const auto combine = [&](Index first_pixel, const uint8_t* other, BinaryRuns runs) {
    const uint8_t* own = from.Row(rows.begin) + first_pixel * count + channels.begin;
    uint8_t* out = call.output.Row(rows.begin) + first_pixel * count + channels.begin;
    if (tail_.other == 0) {
      std::swap(own, other);
      std::swap(runs.a_stride, runs.b_stride);
    }
    tail_.binary(tail_.constants, own, other, out, runs);
  };
  const Index pixels = rows.size() * geometry_.output.width;
  const uint8_t* other = (call.scale ? call.scale : call.addend.Row(rows.begin)) + channels.begin;
  const Index other_stride = call.addend.pixel_stride;
  const bool dense = from.pixel_stride == count && call.output.pixel_stride == count;
  if (dense && other_stride == count) return combine(0, other, {pixels * count});
  constexpr Index kPatternBytes = 2048;
  const Index repeats = std::min(kPatternBytes / count, pixels / 4);
  if (!dense || !call.scale || repeats < 2) {
    return combine(0, other,
                   {count, pixels, from.pixel_stride, other_stride, call.output.pixel_stride});
  }
  // Repeating the scale makes runs that fill whole vectors.
  uint8_t pattern[kPatternBytes];
  for (Index i = 0; i < repeats; ++i) std::memcpy(pattern + i * count, other, count);
  const Index run = repeats * count;
  combine(0, pattern, {run, pixels / repeats, run, 0, run});
  combine(pixels - pixels % repeats, pattern, {pixels % repeats * count});
}

void ByteStage::Run(const StageCall& whole) const {
  if (whole.part >= split_.row_parts * split_.col_parts) return;
  StageCall call = whole;
  if (flat_) {
    for (Image* image : {&call.input, &call.addend, &call.output})
      image->row_stride = image->pixel_stride;
  }
  Interval rows = call.rows;
  Interval channels = {0, geometry_.output.channels};
  if (call.parts > 1 || call.piece.count > 1) {
    rows = rows.Part(call.part / split_.col_parts, split_.row_parts);
    Interval mine = Interval{0, blocks()}.Part(call.part % split_.col_parts, split_.col_parts);
    Interval& cut = pieces_by_blocks_ ? mine : rows;
    cut = call.piece.Of(cut);
    channels = {mine.begin * block_channels_, std::min(mine.end * block_channels_, channels.end)};
  }
  if (rows.empty() || channels.empty()) return;
  // The tail should find the output in L2, but each strip makes a pass over the weights.
  Index strips = 1;
  if (!tail_.empty() && !pieces_by_blocks_) {
    const Index most_bytes = std::max<Index>(MachineCaches().l2 / 8, 2 * traits_.weight_bytes);
    const Index bytes = rows.size() * geometry_.output.width * channels.size();
    if (bytes > most_bytes) strips = std::min(bytes / most_bytes, rows.size());
  }
  for (Index strip = 0; strip < strips; ++strip) {
    const Tile tile = {rows.Part(strip, strips), channels, pieces_by_blocks_ && call.piece.follows};
    const Image* from = &Compute(call, tile);
    if (tail_.first_table) {
      LookUp(*tail_.first_table, *from, call.output, tile);
      from = &call.output;
    }
    if (tail_.binary != nullptr) Combine(*from, call, tile);
    if (tail_.last_table) LookUp(*tail_.last_table, call.output, call.output, tile);
  }
}

StagePtr MakeByteMapStage(Isa isa, const Extent& extent, const ByteTail& tail) {
  return std::make_unique<ByteMapStage>(isa, extent, tail);
}

}  // namespace circlet::cpu
