#include "backends/cpu/kernels/blocks.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "backends/cpu/kernels/bit_fields.h"
#include "backends/cpu/kernels/block_dot.h"
#include "backends/cpu/simd/half.h"

#if defined(CIRCLET_ISA_NEON_DOT) || defined(CIRCLET_ISA_NEON_I8MM)
#define CIRCLET_HAS_PANEL_TILE
#include "backends/cpu/kernels/arm/block_tiles.h"
#endif

CIRCLET_SIMD_BEGIN

constexpr int kLine = BlockPanel::kLine;
constexpr int kVectorsPerPanel = BlockPanel::kColumns / kLanes;

HWY_INLINE VU8 LoadBytes(const std::byte* from) {
  return hn::LoadU(kU8, reinterpret_cast<const uint8_t*>(from));
}
HWY_INLINE VF32 LoadFloats(const std::byte* from) {
  return hn::LoadU(kF32, reinterpret_cast<const float*>(from));
}

// Codes of kLow bits from bit kLowAt of `low`, and above them kHigh bits from bit kHighAt of
// `high`.
template <int kLowAt, int kLow, int kHighAt, int kHigh>
HWY_INLINE VU8 JoinBits(VU8 low, VU8 high) {
#if HWY_ARCH_ARM
  // A bit select, or a shift that also adds, saves one instruction in four.
  if constexpr (kLowAt + kLow == 8) {
    const VU8 moved = MoveBits<kHighAt, kHigh, kLow>(high);
    return VU8(vsraq_n_u8(moved.raw, low.raw, kLowAt));
  }
  const VU8 below = ShiftBits<kLowAt, 0>(low), above = ShiftBits<kHighAt, kLow>(high);
  const VU8 joined(vbslq_u8(vdupq_n_u8((1 << kLow) - 1), below.raw, above.raw));
  return MoveBits<0, kLow + kHigh, 0>(joined);
#else
  return MoveBits<kLowAt, kLow, 0>(low) | MoveBits<kHighAt, kHigh, kLow>(high);
#endif
}

// The two kinds of panel, each read for the vector of columns from `column` on.
template <CodeFormat kCodes>
struct Packed {
  static constexpr CodeFormat kFormat = kCodes;
  static constexpr BlockPanel kPanel = {kFormat};
  static constexpr int kHeader = kLine;
  static constexpr int kUnitBytes = kPanel.unit_bytes();
  static constexpr bool kFromMemory = true;

  template <int kQuad>
  static HWY_INLINE VU8 Quad(const std::byte* unit, int column) {
    constexpr int kLow = kPanel.low_bits(), kHigh = kPanel.high_bits();
    const VU8 offset = hn::Set(kU8, BlockOffset(kFormat));
    VU8 codes = LoadBytes(unit + kPanel.low_plane() + kQuad % kLow * kLine + 4 * column);
    if constexpr (kLow == 8) return codes ^ offset;
    if constexpr (kHigh != 0) {
      const VU8 high = LoadBytes(unit + kPanel.high_plane() + kQuad % kHigh * kLine + 4 * column);
      codes = JoinBits<kQuad / kLow * kLow, kLow, kQuad / kHigh * kHigh, kHigh>(codes, high);
    } else if constexpr (kLow < 8) {
      codes = MoveBits<kQuad / kLow * kLow, kLow, 0>(codes);
    }
    if constexpr (!kFormat.nonlinear) return codes;
    const VU8 levels = hn::LoadDup128(kU8, reinterpret_cast<const uint8_t*>(kNonlinearLevels));
    return hn::TableLookupBytes(levels ^ offset, codes);
  }
  // Factors from kPanel.groups() on are minimums.
  static HWY_INLINE VF32 Factor(const std::byte* unit, int index, int column) {
    return LoadHalves(unit + index * BlockPanel::kHalves + 2 * column);
  }
};

template <CodeFormat kCodes>
struct Expanded {
  static constexpr CodeFormat kFormat = kCodes;
  static constexpr BlockPanel kPanel = {kFormat};
  static constexpr int kHeader = 0;
  // A line for each quad, and float scales and minimums.
  static constexpr int kUnitBytes = 8 * kLine + 2 * kPanel.low_plane();
  static constexpr bool kFromMemory = false;

  template <int kQuad>
  static HWY_INLINE VU8 Quad(const std::byte* unit, int column) {
    VU8 codes = LoadBytes(unit + kQuad * kLine + 4 * column);
    KeepInRegister(codes);
    return codes;
  }
  static HWY_INLINE VF32 Factor(const std::byte* unit, int index, int column) {
    return LoadFloats(unit + (8 + index) * kLine + 4 * column);
  }
};

// Formats that expand alike share their kernel.
[[maybe_unused]] constexpr CodeFormat ExpandedFormat(CodeFormat format) {
  if (kDotsWholeBytes || format.nonlinear) return {8, format.group, format.has_minimum};
  return format;
}

template <CodeFormat kFormat, int... kQuads>
HWY_INLINE void ExpandQuads(const std::byte* unit, int column, std::byte* to,
                            std::integer_sequence<int, kQuads...>) {
  const VU8 shift = hn::Set(
      kU8, static_cast<uint8_t>(BlockOffset(ExpandedFormat(kFormat)) - BlockOffset(kFormat)));
  (hn::Store(Packed<kFormat>::template Quad<kQuads>(unit, column) + shift, kU8,
             reinterpret_cast<uint8_t*>(to + kQuads * kLine + 4 * column)),
   ...);
}

template <CodeFormat kFormat>
void Expand(const std::byte* panel, Index units, std::byte* to) {
  using From = Packed<kFormat>;
  const std::byte* unit = panel + From::kHeader;
  for (Index u = 0; u < units; ++u, unit += From::kUnitBytes, to += Expanded<kFormat>::kUnitBytes) {
    for (int column = 0; column < BlockPanel::kColumns; column += kLanes) {
      ExpandQuads<kFormat>(unit, column, to, std::make_integer_sequence<int, 8>());
      for (int i = 0; i < From::kPanel.low_plane() / BlockPanel::kHalves; ++i) {
        hn::Store(From::Factor(unit, i, column) * LoadFloats(panel + 4 * column), kF32,
                  reinterpret_cast<float*>(to + (8 + i) * kLine) + column);
      }
    }
  }
}

// kRows rows by kVectors vectors of columns, in registers.
template <typename Panel, int kRows, int kVectors>
class Tile {
 public:
  static constexpr CodeFormat kFormat = Panel::kFormat;
  using Group = QuantizedGroup<kFormat.group>;

  // For the vectors of the strip from `first` on.
  static HWY_INLINE void Multiply(const BlockStrip& strip, int first, const Group* rows,
                                  float* sums) {
    Tile tile;
    tile.column_ = first % kVectorsPerPanel * kLanes;
    const std::byte* const* panels = strip.panels + first / kVectorsPerPanel;
    CIRCLET_UNROLL for (int p = 0; p < kPanels; ++p) tile.units_[p] = panels[p] + Panel::kHeader;
    CIRCLET_UNROLL for (int i = 0; i < kRows * kVectors; ++i) tile.totals_[i] = hn::Zero(kF32);
    for (Index unit = 0; unit < strip.units; ++unit) {
      tile.template AddGroup<0>(rows, std::make_integer_sequence<int, kQuads>());
      rows += kRows;
      if constexpr (kFormat.group == 16) {
        tile.template AddGroup<1>(rows, std::make_integer_sequence<int, kQuads>());
        rows += kRows;
      }
      tile.NextUnit();
    }
    CIRCLET_UNROLL for (int i = 0; i < kRows * kVectors; ++i) {
      const int v = i % kVectors;
      VF32 total = tile.totals_[i];
      if (Panel::kHeader != 0)
        total *= LoadFloats(panels[v / kVectorsPerPanel] + 4 * tile.Column(v));
      hn::Store(total, kF32, sums + i / kVectors * kStripColumns + (first + v) * kLanes);
    }
  }

 private:
  // On Arm, an implicit constructor would be compiled without the target's features.
  HWY_INLINE Tile() {}

  static constexpr int kQuads = kFormat.group / 4;
  static constexpr int kPanels = DivideUp(kVectors, kVectorsPerPanel);
  using Sum = GroupSum<kFormat.nonlinear ? 8 : kFormat.bits>;

  HWY_INLINE const std::byte* Unit(int v) const { return units_[v / kVectorsPerPanel]; }
  HWY_INLINE int Column(int v) const { return column_ + v % kVectorsPerPanel * kLanes; }

  HWY_INLINE void NextUnit() {
    CIRCLET_UNROLL for (int p = 0; p < kPanels; ++p) {
      CIRCLET_UNROLL for (int at = 0; Panel::kFromMemory && at < Panel::kUnitBytes; at += 64) {
        PrefetchAhead(units_[p] + at);
      }
      units_[p] += Panel::kUnitBytes;
    }
  }

  template <int kGroupIndex, int kQuad>
  HWY_INLINE void AddQuad(const Group* rows, Sum* sums) const {
    VU8 weights[kVectors];
    CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
      weights[v] = Panel::template Quad<kGroupIndex * kQuads + kQuad>(Unit(v), Column(v));
    }
#if HWY_ARCH_ARM
    // All are loaded before any is used, or an in-order core would wait for each in turn.
    if constexpr (kRows == 1) {
      static_assert(kVectors == 4);
      asm volatile(""
                   :
                   : "w"(weights[0].raw), "w"(weights[1].raw), "w"(weights[2].raw),
                     "w"(weights[3].raw));
    }
#endif
    CIRCLET_UNROLL for (int i = 0; i < kRows * kVectors; ++i) {
      sums[i].template Add<kQuad>(weights[i % kVectors], rows[i / kVectors].values);
    }
  }

  template <int kGroupIndex, int... kQuad>
  HWY_INLINE void AddGroup(const Group* rows, std::integer_sequence<int, kQuad...>) {
    constexpr unsigned kOffset = BlockOffset(kFormat);
    Sum sums[kRows * kVectors];
    CIRCLET_UNROLL for (int i = 0; i < kRows * kVectors; ++i) {
      constexpr int kShift = kOffset == 0 ? 0 : 7 - std::countr_zero(kOffset);
      const int32_t offset = kOffset == 0 ? 0 : rows[i / kVectors].offset;
      // x86 broadcasts from memory for nothing; Arm has more scalar pipes than vector ones.
      sums[i].Start(HWY_ARCH_ARM ? hn::Set(kI32, offset >> kShift)
                                 : hn::ShiftRight<kShift>(hn::Set(kI32, offset)));
    }
    (AddQuad<kGroupIndex, kQuad>(rows, sums), ...);
    VF32 scales[kVectors], minimums[kVectors];
    CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
      scales[v] = Panel::Factor(Unit(v), kGroupIndex, Column(v));
      if (kFormat.has_minimum) {
        minimums[v] = Panel::Factor(Unit(v), Panel::kPanel.groups() + kGroupIndex, Column(v));
      }
    }
    CIRCLET_UNROLL for (int i = 0; i < kRows * kVectors; ++i) {
      const Group& row = rows[i / kVectors];
      totals_[i] = hn::MulAdd(sums[i].total() * scales[i % kVectors], Splat(row.scale), totals_[i]);
      if (kFormat.has_minimum)
        totals_[i] = hn::MulAdd(minimums[i % kVectors], Splat(row.sum), totals_[i]);
    }
  }

  const std::byte* units_[kPanels];
  int column_;
  VF32 totals_[kRows * kVectors];
};

template <typename Panel, int kRows>
void Multiply(const BlockStrip& strip, const std::byte* rows, float* sums) {
  // A lone row has registers for a whole panel, which it must not read from memory in two passes.
  // 32-bit Arm has 16 registers, and each of its sums takes two.
  constexpr int kVectors = kRows == 1 ? std::max(2, kVectorsPerPanel) : HWY_ARCH_ARM_V7 ? 1 : 2;
  using T = Tile<Panel, kRows, kVectors>;
  for (int first = 0; first < kStripColumns / kLanes; first += kVectors) {
    T::Multiply(strip, first, reinterpret_cast<const typename T::Group*>(rows), sums);
  }
}

// Integer and float sums for 6 x 2 vectors take 24 of AVX-512's 32 registers.
constexpr int kTileRows = kVectorBytes == 64 ? kMostTileRows : 4;

template <CodeFormat kFormat>
constexpr BlockFormatKernels kKernelsOf = {
    .one_row = Multiply<Packed<kFormat>, 1>,
    .few_rows = Multiply<Packed<kFormat>, kFewRows>,
#if defined(CIRCLET_HAS_PANEL_TILE)
    .expand = ExpandForPanelTile<Packed<kFormat>>,
    .expanded_unit_bytes = PanelTile<kFormat.group, kFormat.has_minimum>::kUnitBytes,
    .many_rows = PanelTile<kFormat.group, kFormat.has_minimum>::Multiply,
    .arrange = ArrangeTile<kFormat.group>,
#else
    .expand = Expand<kFormat>,
    .expanded_unit_bytes = Expanded<kFormat>::kUnitBytes,
    .many_rows = Multiply<Expanded<ExpandedFormat(kFormat)>, kTileRows>,
#endif
};

template <size_t... kIndex>
constexpr BlockKernels KernelsOf(std::index_sequence<kIndex...>) {
  return {kTileRows, {kKernelsOf<kBlockFormats[kIndex]>...}};
}

constexpr BlockKernels kKernels = KernelsOf(std::make_index_sequence<std::size(kBlockFormats)>());

CIRCLET_SIMD_END
CIRCLET_EXPORT_KERNELS(BlockKernels, kKernels)
