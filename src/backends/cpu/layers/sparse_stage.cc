#include "backends/cpu/layers/sparse_stage.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <vector>

#include "backends/cpu/kernels/sparse_gemm.h"
#include "backends/cpu/layers/packing_stage.h"
#include "base/work_meter.h"

namespace circlet::cpu::f32 {
namespace {

// By its bits, so that subnormal numbers count alike in any type and any floating-point mode.
template <typename Bits>
bool IsZero(Bits weight) {
  return static_cast<Bits>(weight << 1) == 0;
}

// Nothing if the weights prove dense, which a few channels usually show.
template <typename Bits>
std::optional<Index> CountPairs(std::span<const Bits> weights, Index inputs) {
  constexpr Index kSample = 1024;
  Index pairs = 0;
  for (Index done = 0; done < std::ssize(weights);) {
    const auto channel = weights.subspan(done, inputs);
    pairs += DivideUp(inputs - std::ranges::count_if(channel, IsZero<Bits>), 2);
    done += inputs;
    if (done >= kSample && 4 * pairs > done) return std::nullopt;
  }
  return pairs;
}

// The bias, each channel's number of pairs, and the pairs. An odd weight is paired with a zero.
struct SparseFilter {
  static constexpr std::string_view kName = "sparse_filter";
  static constexpr int kVersion = 1;
  Index inputs, outputs, pairs, tile_pixels;

  uint64_t bytes() const { return 2 * outputs * kFloatBytes + pairs * sizeof(SparsePair); }
  int32_t OffsetOf(Index input) const {
    return static_cast<int32_t>(input * tile_pixels * kFloatBytes);
  }
  void Fill(PackingSources sources, std::byte* packed) const {
    FillFromFloats(*this, sources, packed);
  }

  void Pack(const float* filter, const float* bias, float* packed) const {
    if (bias != nullptr) std::copy_n(bias, outputs, packed);
    auto* const counts = reinterpret_cast<int32_t*>(packed + outputs);
    auto* next = reinterpret_cast<SparsePair*>(counts + outputs);
    std::vector<int32_t> kept(inputs);
    for (Index output = 0; output < outputs; next += counts[output++], filter += inputs) {
      int32_t taken = 0;
      for (int32_t i = 0; i < inputs; ++i) {  // Without a branch, which would be mispredicted.
        kept[taken] = i;
        taken += !IsZero(std::bit_cast<uint32_t>(filter[i]));
      }
      for (int32_t k = 0; k < taken; ++k) {
        next[k / 2].offsets[k % 2] = OffsetOf(kept[k]);
        next[k / 2].weights[k % 2] = filter[kept[k]];
      }
      counts[output] = (taken + 1) / 2;
    }
  }
};

class SparseStage final : public PackingStage<SparseFilter> {
 public:
  SparseStage(Isa isa, const Geometry& geometry, const SparseFilter& filter, const Tail& tail,
              Index parts);

  void Compute(const FloatCall& call) const override;

 private:
  Index tile_floats() const { return RoundUp(filter_.inputs, 2) * kernels_.tile_pixels; }
  Index sum_floats() const { return Index{kernels_.panel_cols} * kernels_.tile_pixels; }
  void MultiplyWithZeros(std::span<const SparsePair> pairs, const float* bias, Index pixels,
                         float* scratch, float* sums) const;
  void RunTile(const FloatCall& call, const MapArgs& pixels) const;

  const SparseKernels& kernels_;
  const GemmKernels& gemm_kernels_;
  const PixelKernels& pixel_kernels_;
  const Tail tail_;
};

SparseStage::SparseStage(Isa isa, const Geometry& geometry, const SparseFilter& filter,
                         const Tail& tail, Index parts)
    : PackingStage(filter, geometry),
      kernels_(SimdKernels<SparseKernels>(isa)),
      gemm_kernels_(SimdKernels<GemmKernels>(isa)),
      pixel_kernels_(SimdKernels<PixelKernels>(isa)),
      tail_(tail) {
  // For a vector of pixels. Wider ones take longer to transpose.
  const Index lanes = VectorBytes(isa) / kFloatBytes;
  const double pair_cycles = tile_floats() * kFloatBytes > MachineCaches().l1 ? 2 : 1.3;
  const double transposing = 2.0 + 0.125 * lanes;
  const double vector_cycles =
      pair_cycles * filter.pairs + transposing * (filter.inputs + filter.outputs);
  const Index pixels = DivideUp(geometry.output.height, parts) * geometry.output.width;
  // A part of a tile leaves lanes idle, and waits for each multiply-add.
  const double call_cycles = kCallCycles + 2 * vector_cycles;
  traits_ = {.name = "sparse_gemm",
             .cycles = parts * (vector_cycles * pixels / lanes + call_cycles),
             .call_cycles = call_cycles,
             .weight_bytes = static_cast<Index>(filter.bytes()),
             .packs = true,
             .scratch_bytes = kFloatBytes * (tile_floats() + sum_floats()) +
                              DivideUp(filter.inputs, 2) * Index{sizeof(SparsePair)},
             .in_place = true};
}

// Zero times a NaN or an infinity is NaN, so a tile that holds one takes every weight of a channel.
void SparseStage::MultiplyWithZeros(std::span<const SparsePair> pairs, const float* bias,
                                    Index pixels, float* scratch, float* sums) const {
  auto* const all = reinterpret_cast<SparsePair*>(scratch + tile_floats() + sum_floats());
  const auto count = static_cast<int32_t>(DivideUp(filter_.inputs, 2));
  for (Index i = 0; i < 2 * Index{count}; ++i) {
    all[i / 2].offsets[i % 2] = filter_.OffsetOf(i);
    all[i / 2].weights[i % 2] = 0;
  }
  std::fill(scratch + filter_.inputs * kernels_.tile_pixels, scratch + tile_floats(), 0.0f);
  for (const SparsePair& pair : pairs) {
    for (int i = 0; i < 2; ++i) {
      const int32_t input = pair.offsets[i] / filter_.OffsetOf(1);
      all[input / 2].weights[input % 2] += pair.weights[i];
    }
  }
  CountWork(filter_.inputs * pixels);
  kernels_.multiply({&count, 1}, all, bias, scratch, pixels, sums);
}

void SparseStage::RunTile(const FloatCall& call, const MapArgs& pixels) const {
  const Index outputs = filter_.outputs, width = kernels_.tile_pixels;
  const auto* const counts = reinterpret_cast<const int32_t*>(call.weights + outputs);
  const auto* pairs = reinterpret_cast<const SparsePair*>(counts + outputs);
  float* const tile = call.scratch;
  float* const sums = tile + tile_floats();
  CountWork((2 * filter_.pairs + filter_.inputs + outputs) * pixels.pixels);
  gemm_kernels_.pack_columns(pixels.input, pixels.input_stride, filter_.inputs, pixels.pixels, tile,
                             width);
  const bool finite = pixel_kernels_.all_finite(tile, filter_.inputs * width);
  for (Index first = 0; first < outputs; first += kernels_.panel_cols) {
    const MapArgs panel =
        OnlyChannels(pixels, {first, std::min(first + kernels_.panel_cols, outputs)});
    const std::span panel_counts(counts + first, panel.channels);
    if (finite)
      kernels_.multiply(panel_counts, pairs, call.weights + first, tile, pixels.pixels, sums);
    for (Index i = 0; i < panel.channels; pairs += panel_counts[i++]) {
      if (!finite) {
        MultiplyWithZeros({pairs, pairs + panel_counts[i]}, call.weights + first + i, pixels.pixels,
                          tile, sums + i * width);
      }
    }
    kernels_.finish({.cols = panel.channels,
                     .c = panel.output,
                     .c_stride = panel.output_stride,
                     .addend = panel.addend,
                     .addend_stride = panel.addend_stride,
                     .addend_cols = panel.addend_channels,
                     .clamp = tail_.activation.clamps(),
                     .low = tail_.activation.low,
                     .high = tail_.activation.high},
                    sums, pixels.pixels);
  }
  ApplyFunction(pixel_kernels_, tail_.activation, pixels.output, pixels.output_stride,
                pixels.pixels, 0, outputs);
}

void SparseStage::Compute(const FloatCall& call) const {
  const Index width = kernels_.tile_pixels;
  // The lanes that a short tile leaves alone must be finite.
  bool cleared = false;
  ForEachRunOfPixels(call, geometry_, tail_, filter_.outputs, [&](const MapArgs& run) {
    if (!cleared && run.pixels < width) std::fill_n(call.scratch, tile_floats(), 0.0f);
    cleared = true;
    for (Index first = 0; first < run.pixels; first += width) {
      MapArgs tile = run;
      tile.pixels = std::min(width, run.pixels - first);
      tile.input += first * run.input_stride;
      tile.output += first * run.output_stride;
      if (run.addend != nullptr) tile.addend += first * run.addend_stride;
      RunTile(call, tile);
    }
  });
}

}  // namespace

FloatStagePtr MakeSparseStage(Isa isa, const Geometry& geometry, const Operand& filter,
                              const Tail& tail, Index parts) {
  constexpr Index kMostInputs = 1 << 16;  // Offsets in a tile have 32 bits.
  const Index inputs = geometry.input.channels;
  if (!geometry.y.identity() || !geometry.x.identity() || inputs > kMostInputs) return nullptr;
  std::optional<Index> pairs;
  if (filter.dtype == DataType::kFloat32) pairs = CountPairs(filter.Values<uint32_t>(), inputs);
  if (filter.dtype == DataType::kFloat16) pairs = CountPairs(filter.Values<uint16_t>(), inputs);
  if (!pairs) return nullptr;
  const SparseFilter packing = {inputs, geometry.output.channels, *pairs,
                                SimdKernels<SparseKernels>(isa).tile_pixels};
  return std::make_unique<SparseStage>(isa, geometry, packing, tail, parts);
}

}  // namespace circlet::cpu::f32
