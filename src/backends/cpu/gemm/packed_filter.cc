#include "backends/cpu/gemm/packed_filter.h"

#include <algorithm>
#include <cstring>

namespace circlet::cpu {
namespace {

// Widening a panel takes as long as multiplying two rows by it. Filters up to this many weights
// are kept widened instead, since they belong to the layers where that would show.
constexpr Index kMaxWidenedWeights = 16 * 1024;

// A smaller filter stays in the cache anyway, and would only lose time by being expanded.
constexpr Index kLeastCompressedWeights = 32 * 1024;

// Source columns are transposed this many groups at a time, so that the target stays in L1.
constexpr Index kGroupsAtOnce = 64;

// The compilers' own vectors, which need nothing beyond any architecture's baseline.
constexpr int kBlockBytes = 16;
using Groups2 = uint16_t __attribute__((vector_size(kBlockBytes)));
using Groups4 = uint32_t __attribute__((vector_size(kBlockBytes)));

void Zip(Groups2 a, Groups2 b, Groups2* to) {
  to[0] = __builtin_shufflevector(a, b, 0, 8, 1, 9, 2, 10, 3, 11);
  to[1] = __builtin_shufflevector(a, b, 4, 12, 5, 13, 6, 14, 7, 15);
}

void Zip(Groups4 a, Groups4 b, Groups4* to) {
  to[0] = __builtin_shufflevector(a, b, 0, 4, 1, 5);
  to[1] = __builtin_shufflevector(a, b, 2, 6, 3, 7);
}

// Transposes squares of groups: a block from each of as many columns as a block has groups.
template <typename Block>
void CopySquares(const uint8_t* from, Index from_stride, Index squares, uint8_t flip, int8_t* to,
                 Index to_stride) {
  constexpr int kSide = kBlockBytes / sizeof(Block{}[0]);
  Block flips;
  std::memset(&flips, flip, kBlockBytes);
  for (; squares > 0; --squares, from += kBlockBytes, to += kSide * to_stride) {
    Block rounds[4][kSide];
#pragma GCC unroll 8
    for (int i = 0; i < kSide; ++i) std::memcpy(&rounds[0][i], from + i * from_stride, kBlockBytes);
    constexpr int kRounds = kSide == 4 ? 2 : 3;
#pragma GCC unroll 16
    for (int step = 0; step < kRounds * kSide / 2; ++step) {
      const int round = step / (kSide / 2);
      const int i = step % (kSide / 2);
      Zip(rounds[round][i], rounds[round][i + kSide / 2], &rounds[round + 1][2 * i]);
    }
#pragma GCC unroll 8
    for (int i = 0; i < kSide; ++i) {
      const Block groups = rounds[kRounds][i] ^ flips;
      std::memcpy(to + i * to_stride, &groups, kBlockBytes);
    }
  }
}

// Packs some groups of one segment of one column; `to` is the place of the segment's first group.
void PackGroups(const FilterShape& shape, const FilterSource source, const uint8_t* from,
                Interval groups, int8_t* to, Index to_stride) {
  const int group = shape.layout.group;
  const bool widened = shape.widened;
  const int zero_point = shape.zero_point;
  for (Index g = groups.begin; g < groups.end; ++g) {
    for (int i = 0; i < group; ++i) {
      // Padding holds the zero point, so whatever input it meets adds nothing.
      const Index k = g * group + i;
      const int weight =
          k < source.segment_length ? source.format.Centered(from[k * source.element_stride]) : 0;
      if (widened) {
        const auto word = static_cast<int16_t>(weight);
        std::memcpy(to + g * to_stride + 2 * i, &word, sizeof(word));
      } else {
        to[g * to_stride + i] = static_cast<int8_t>(weight + zero_point);
      }
    }
  }
}

// The same for `columns` columns: whole squares at once, and the rest one by one.
void PackColumns(const FilterShape& shape, const FilterSource& source, const uint8_t* from,
                 Index columns, Interval groups, int8_t* to, Index to_stride) {
  const int group = shape.layout.group;
  const Index group_bytes = shape.widened ? 4 : group;
  const Index side = kBlockBytes / group;
  const bool transposes = !shape.widened && source.element_stride == 1;
  const Index squares = (std::min(groups.end, source.segment_length / group) - groups.begin) / side;
  const Index squared_columns = transposes ? columns / side * side : 0;
  for (Index c = 0; c < squared_columns; c += side) {
    (group == 4 ? CopySquares<Groups4>
                : CopySquares<Groups2>)(from + c * source.column_stride + groups.begin * group,
                                        source.column_stride, squares,
                                        source.format.is_signed ? 0 : 0x80,
                                        to + c * group + groups.begin * to_stride, to_stride);
  }
  for (Index c = 0; c < columns; ++c) {
    const Interval rest = {groups.begin + (c < squared_columns ? squares * side : 0), groups.end};
    if (rest.empty()) continue;
    PackGroups(shape, source, from + c * source.column_stride, rest, to + c * group_bytes,
               to_stride);
  }
}

void PackPanel(const FilterShape& shape, const FilterSource& source, Interval columns, int8_t* to) {
  const Index width = RoundUp(columns.size(), shape.layout.lanes);
  const Index stride = width * (shape.widened ? 4 : shape.layout.group);
  if (width != columns.size()) std::memset(to, 0, shape.column_groups * stride);
  const uint8_t* from = source.data + columns.begin * source.column_stride;
  for (Index segment = 0; segment < shape.segments; ++segment) {
    const Index skipped = segment * source.segment_length * source.element_stride;
    for (Index g = 0; g < shape.segment_groups; g += kGroupsAtOnce) {
      PackColumns(shape, source, from + skipped, columns.size(),
                  {g, std::min(g + kGroupsAtOnce, shape.segment_groups)}, to, stride);
    }
    to += shape.segment_groups * stride;
  }
}

// Of `blocks` blocks of bytes, each xored with `flip`.
uint32_t SumBlocks(const uint8_t* from, Index blocks, uint8_t flip) {
  constexpr Index kBlocksAtOnce = 128;  // Their sums fit 16 bits.
  Groups4 total = {};
  for (Index first = 0; first < blocks; first += kBlocksAtOnce) {
    Groups2 sums = {};
    for (Index i = first; i < std::min(first + kBlocksAtOnce, blocks); ++i) {
      Groups2 pairs;
      std::memcpy(&pairs, from + i * kBlockBytes, kBlockBytes);
      pairs ^= static_cast<uint16_t>(flip * 0x0101);
      sums += (pairs & 0xFF) + (pairs >> 8);
    }
    const auto halves = reinterpret_cast<Groups4>(sums);
    total += (halves & 0xFFFF) + (halves >> 16);
  }
  return total[0] + total[1] + total[2] + total[3];
}

int32_t SumColumn(const FilterSource& source, Index column) {
  const uint8_t* from = source.data + column * source.column_stride;
  const Index count = source.segments * source.segment_length;
  const uint8_t flip = source.format.is_signed ? 0x80 : 0;
  const Index blocks = source.element_stride == 1 ? count / kBlockBytes : 0;
  uint32_t sum = SumBlocks(from, blocks, flip);
  for (Index i = blocks * kBlockBytes; i < count; ++i)
    sum += from[i * source.element_stride] ^ flip;
  return static_cast<int32_t>(sum - count * (source.format.zero_point + flip));
}

// Of the weights taken as int8.
int SignedZeroPoint(const FilterSource& source) {
  return source.format.zero_point - (source.format.is_signed ? 0 : 128);
}

// AMX loses to VNNI where most of a tile would be padding. Costs are cycles for a vector of sums.
bool SuitsTiles(const FilterSource& source) {
  constexpr double kDot = 0.5, kTileStep = 1.6, kTileSums = 3;
  const Index groups = DivideUp(source.segment_length, 4);
  return !source.few_pixels &&
         source.segments * (groups * kDot - DivideUp(groups, kTileGroups) * kTileStep) > kTileSums;
}

bool Suits(const MicroKernel& kernel, const FilterSource& source) {
  if (kernel.input != DataType::kInt8) return false;
  if (kernel.weights == DataType::kInt4) return source.bits <= 4;
  const DotLayout& layout = kernel.bytes().layout;
  // Clipping an input costs about as much as it saves in this many products.
  constexpr Index kLeastUses = 40;
  if (layout.clips) {
    return source.favors_clipping &&
           1.0 * source.columns * source.segments * source.segments >= kLeastUses;
  }
  return !layout.tiles || SuitsTiles(source);
}

bool HasMinimum(const int8_t* weights, Index count) {
  return std::memchr(weights, INT8_MIN, count) != nullptr;
}

// The inverse of GemmKernels::expand, for `bytes` of output.
void Compress(const int8_t* from, int bits, Index bytes, int8_t* to) {
  constexpr uint32_t kEachByte = 0x01010101;
  const uint32_t half = kEachByte << (bits - 1), mask = kEachByte * ((1 << bits) - 1);
  for (Index at = 0; at < bytes; at += kBlockBytes) {
    const int8_t* field =
        from + at / kCompressedLine * kCompressedLine * (8 / bits) + at % kCompressedLine;
    Groups4 packed = {};
    for (int shift = 0; shift < 8; shift += bits, field += kCompressedLine) {
      Groups4 block;
      std::memcpy(&block, field, kBlockBytes);
      packed |= ((block & mask) ^ half) << shift;
    }
    std::memcpy(to + at, &packed, kBlockBytes);
  }
}

}  // namespace

bool FillsFewTiles(const ImageWindow& window) {
  return window.y.output * window.x.output < kTileRows / 4;
}

FilterShape::FilterShape(Isa isa, const FilterSource& source)
    : FilterShape(*FindMicroKernel(isa, [&](const MicroKernel& row) { return Suits(row, source); }),
                  source) {}

FilterShape::FilterShape(const MicroKernel& kernel, const FilterSource& source)
    : loops(&kernel.bytes()),
      layout(loops->layout),
      columns(source.columns),
      segments(source.segments),
      segment_groups(
          RoundUp(DivideUp(source.segment_length, layout.group), layout.groups_per_step)),
      column_groups(segments * segment_groups),
      zero_point(SignedZeroPoint(source)),
      widened(layout.group == 2 && 2 * column_groups * columns <= kMaxWidenedWeights),
      bits(layout.group == 4 && 4 * column_groups * columns >= kLeastCompressedWeights ? source.bits
                                                                                       : 8) {
  // AMX takes either sign. Weights with a zero point need the sums of the rows, which are taken of
  // unsigned bytes.
  if (layout.tiles) layout.signed_inputs = source.signed_input && zero_point == 0;
}

void PackFilter(const FilterShape& shape, const FilterSource& source, int8_t* packed,
                int32_t* weight_sums) {
  const Index width = shape.layout.panel_columns();
  const AlignedArray<int8_t> expanded(shape.bits < 8 ? shape.panel_bytes() * 8 / shape.bits : 0);
  for (Index panel = 0; panel < shape.panels(); ++panel) {
    const Interval columns = {panel * width, std::min((panel + 1) * width, shape.columns)};
    int8_t* const stored = packed + panel * shape.panel_bytes();
    int8_t* const bytes = shape.bits < 8 ? expanded.data() : stored;
    PackPanel(shape, source, columns, bytes);
    if (const auto arrange = shape.loops->arrange)
      arrange(bytes, DivideUp(columns.size(), shape.layout.lanes), shape.column_groups);
    if (shape.bits < 8) Compress(bytes, shape.bits, shape.panel_bytes(), stored);
    for (Index c = columns.begin; c < columns.end; ++c) weight_sums[c] = SumColumn(source, c);
  }
  if (shape.layout.joins_products) {
    packed[shape.weight_bytes()] = source.bits == 8 && HasMinimum(packed, shape.weight_bytes());
  }
}

}  // namespace circlet::cpu
