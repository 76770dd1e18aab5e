#include "backends/cpu/gemm/block_packing.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <vector>

#include "base/half.h"

namespace circlet::cpu {
namespace {

constexpr int kUnit = BlockPanel::kUnit;
constexpr uint32_t kSignBits = 0x80808080;

// The low `bits` of each code of a quad.
constexpr uint32_t PlaneMask(int bits) { return 0x01010101u * ((1u << bits) - 1); }

std::optional<CodeFormat> FormatOf(const Operand& weights) {
  if (kGgmlTypes.Contains(weights.dtype)) return EncodingOf(weights.dtype).format;
  using enum DataType;
  if (!TypeSet{kInt2, kInt4, kUint4, kInt8}.Contains(weights.dtype)) return std::nullopt;
  const Quantization& quantization = *weights.quantization;
  if (quantization.block_size == 0 || quantization.block_size % kUnit != 0) return std::nullopt;
  const int middle = weights.dtype == kUint4 ? 8 : 0;
  return CodeFormat{.bits = static_cast<uint8_t>(8 / EncodingOf(weights.dtype).block_values),
                    .group = kUnit,
                    .has_minimum = std::ranges::any_of(quantization.zero_points,
                                                       [&](int z) { return z != middle; })};
}

// One row of the matrix, which becomes a column of a panel.
struct Row {
  std::vector<uint8_t> codes;
  std::vector<float> scales, minimums;
};

template <int kBits>
void SplitBytes(const std::byte* from, uint8_t flip, std::span<uint8_t> codes) {
  constexpr int kPerByte = 8 / kBits;
  for (size_t first = 0; first < codes.size(); first += kUnit, from += kUnit / kPerByte) {
    uint8_t bytes[kUnit / kPerByte], unit[kUnit];
    std::memcpy(bytes, from, sizeof(bytes));
    for (int i = 0; i < kUnit / kPerByte; ++i) {
#pragma GCC unroll 4
      for (int j = 0; j < kPerByte; ++j) {
        unit[i * kPerByte + j] = ((bytes[i] >> j * kBits) & ((1 << kBits) - 1)) ^ flip;
      }
    }
    std::memcpy(&codes[first], unit, kUnit);
  }
}

void UnpackAffineRow(const Operand& weights, CodeFormat format, Index index, Row& row) {
  const Index depth = std::ssize(row.codes);
  const int flip = weights.dtype == DataType::kUint4 ? 0 : 1 << (format.bits - 1);
  const auto split = format.bits == 2   ? SplitBytes<2>
                     : format.bits == 4 ? SplitBytes<4>
                                        : SplitBytes<8>;
  split(weights.data.data() + index * depth * format.bits / 8, flip, row.codes);
  const Quantization& quantization = *weights.quantization;
  const Index repeats = quantization.block_size / kUnit;
  for (Index group = 0, block = index * depth / quantization.block_size; group < depth / kUnit;
       ++block) {
    for (const Index end = group + repeats; group < end; ++group) {
      row.scales[group] = quantization.scales[block];
      row.minimums[group] =
          -row.scales[group] * static_cast<float>(quantization.zero_points[block] + flip);
    }
  }
}

void UnpackGgmlRow(const Operand& weights, Index index, Row& row) {
  const Encoding& encoding = EncodingOf(weights.dtype);
  const Index blocks = std::ssize(row.codes) / encoding.block_values;
  const Index groups = encoding.block_values / encoding.format.group;
  const std::byte* from = weights.data.data() + index * blocks * encoding.block_bytes;
  for (Index block = 0; block < blocks; ++block, from += encoding.block_bytes) {
    encoding.unpack(from, {&row.codes[block * encoding.block_values], &row.scales[block * groups],
                           &row.minimums[block * groups]});
  }
}

// The power of two that brings the row's factors to the top of float16's range. Those that were
// stored as float16 stay exact, and the K types' products of two stored numbers keep 11 bits.
float CommonFactor(const Row& row, CodeFormat format) {
  // Magnitudes compare as integers, which takes no branch.
  constexpr auto kInfinity = std::bit_cast<uint32_t>(std::numeric_limits<float>::infinity());
  auto largest = std::bit_cast<uint32_t>(0x1p-100f);
  for (const auto* factors : {&row.scales, &row.minimums}) {
    for (const float factor : *factors) {
      const uint32_t exponent = std::bit_cast<uint32_t>(factor) & kInfinity;
      largest = std::max(largest, exponent == kInfinity ? 0 : exponent);
    }
    if (!format.has_minimum) break;
  }
  return std::bit_cast<float>(largest) * 0x1p-14f;
}

template <int kBits>
void StorePlane(const uint32_t (&quads)[8], int from_bit, std::byte* plane) {
  constexpr uint32_t kMask = PlaneMask(kBits);
#pragma GCC unroll 8
  for (int line = 0; line < kBits; ++line) {
    uint32_t word = kBits == 8 ? kSignBits : 0;
#pragma GCC unroll 8
    for (int shift = 0; shift < 8; shift += kBits)
      word ^= (quads[line + shift] >> from_bit & kMask) << shift;
    std::memcpy(plane + line * BlockPanel::kLine, &word, sizeof(word));
  }
}

template <size_t kFormatIndex>
void StoreColumn(const Row& row, Index column, std::byte* panel) {
  constexpr BlockPanel kPanel = {kBlockFormats[kFormatIndex]};
  const float common = CommonFactor(row, kPanel.format), inverse = 1 / common;
  std::memcpy(panel + column * sizeof(float), &common, sizeof(float));
  const auto store_half = [&](float factor, std::byte* halves) {
    const uint16_t half = FloatToHalf(factor * inverse);
    std::memcpy(halves + column * sizeof(half), &half, sizeof(half));
  };
  std::byte* unit = panel + BlockPanel::kLine;
  for (size_t first = 0, group = 0; first < row.codes.size();
       first += kUnit, unit += kPanel.unit_bytes()) {
    for (int i = 0; i < kPanel.groups(); ++i, ++group) {
      std::byte* halves = unit + i * BlockPanel::kHalves;
      store_half(row.scales[group], halves);
      if (kPanel.format.has_minimum) store_half(row.minimums[group], halves + kPanel.minimums());
    }
    uint32_t quads[8];
    std::memcpy(quads, &row.codes[first], sizeof(quads));
    StorePlane<kPanel.low_bits()>(quads, 0, unit + kPanel.low_plane() + 4 * column);
    if constexpr (kPanel.high_bits() != 0) {
      StorePlane<kPanel.high_bits()>(quads, kPanel.low_bits(),
                                     unit + kPanel.high_plane() + 4 * column);
    }
  }
}

template <size_t... kIndex>
auto ColumnStorer(Index format_index, std::index_sequence<kIndex...>) {
  return std::array{StoreColumn<kIndex>...}[format_index];
}

}  // namespace

std::optional<BlockPacking> BlockPacking::Of(const Operand& weights) {
  if (!weights.constant() || weights.rank() != 2) return std::nullopt;
  const std::optional<CodeFormat> format = FormatOf(weights);
  if (!format) return std::nullopt;
  const CodeFormat* found = std::ranges::find(kBlockFormats, *format);
  if (found == std::end(kBlockFormats)) return std::nullopt;
  return BlockPacking{found - kBlockFormats, weights.shape[0], weights.shape[1]};
}

void BlockPacking::Fill(PackingSources sources, std::byte* packed) const {
  const Operand& weights = *sources[0];
  const CodeFormat format = panel().format;
  const auto store =
      ColumnStorer(format_index, std::make_index_sequence<std::size(kBlockFormats)>());
  Row row{std::vector<uint8_t>(depth), std::vector<float>(depth / format.group),
          std::vector<float>(depth / format.group)};
  for (Index column = 0; column < columns; ++column) {
    if (kGgmlTypes.Contains(weights.dtype)) {
      UnpackGgmlRow(weights, column, row);
    } else {
      UnpackAffineRow(weights, format, column, row);
    }
    store(row, column % BlockPanel::kColumns,
          packed + column / BlockPanel::kColumns * panel_bytes());
  }
}

void BlockPacking::Decode(const std::byte* packed, Index column, float* values) const {
  const BlockPanel layout = panel();
  const CodeFormat format = layout.format;
  const std::byte* unit = packed + column / BlockPanel::kColumns * panel_bytes();
  const Index lane = column % BlockPanel::kColumns;
  const float common = reinterpret_cast<const float*>(unit)[lane];
  const auto factor = [&](int offset) {
    return HalfToFloat(reinterpret_cast<const uint16_t*>(unit + offset)[lane]) * common;
  };
  const auto plane = [&](int offset, int bits, int quad) -> uint32_t {
    const auto* line =
        reinterpret_cast<const uint32_t*>(unit + offset + quad % bits * BlockPanel::kLine);
    return line[lane] >> (quad / bits * bits) & PlaneMask(bits);
  };
  unit += BlockPanel::kLine;
  for (Index count = units(); count > 0; --count, unit += layout.unit_bytes()) {
    for (int quad = 0; quad < 8; ++quad) {
      const int halves = 4 * quad / format.group * BlockPanel::kHalves;
      const float scale = factor(halves),
                  minimum = format.has_minimum ? factor(halves + layout.minimums()) : 0;
      uint32_t codes = plane(layout.low_plane(), layout.low_bits(), quad);
      if (format.bits == 8) codes ^= kSignBits;
      if (layout.high_bits() != 0)
        codes |= plane(layout.high_plane(), layout.high_bits(), quad) << layout.low_bits();
      for (int i = 0; i < 4; ++i, codes >>= 8)
        *values++ = scale * static_cast<float>(LevelOf(format, codes & 0xff)) + minimum;
    }
  }
}

}  // namespace circlet::cpu
