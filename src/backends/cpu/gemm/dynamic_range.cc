#include "backends/cpu/gemm/dynamic_range.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "backends/cpu/gemm/quantizer.h"
#include "backends/cpu/machine/dispatch.h"

namespace circlet::cpu::hybrid {
namespace {

// Enough pixels to make a pass over the weights worth while.
constexpr Index kBandPixels = 256;

// A packing starts with four arrays of GroupedFilter::slots() words. The weights follow.
enum Array { kWeightSums, kScales, kBias, kZeros, kArrays };

template <typename T, typename Byte>
T* ArrayOf(const GroupedFilter& filter, Byte* packed, Array array) {
  return reinterpret_cast<T*>(packed + array * RoundUp(4 * filter.slots(), kAlignment));
}

bool IsMatrix(const ImageWindow& window) { return window.pointwise() && window.x.output == 1; }

Index BandRows(const ImageWindow& window) {
  const Index height = window.y.output, width = window.x.output;
  if (window.pointwise() && (width == 1 || height * width > kBandPixels)) return 0;
  // The rows that neighbouring bands share are quantized twice.
  const Index least = std::max(DivideUp(kBandPixels, width), 2 * (window.y.extent() - 1));
  return DivideUp(height, std::max<Index>(height / least, 1));
}

// How many rows that have their own scales go together.
Index ChunkRows(const ImageWindow& window, const FilterKey& key, bool short_sums) {
  const Index row_bytes = window.x.input * key.channels * key.groups;
  const Index fitting = std::max<Index>(MachineCaches().l2 / 4 / row_bytes, 1);
  const Index wanted = short_sums ? ShortSumBlock::kMaxRows : DivideUp(kBandPixels, window.x.input);
  return std::min({std::max(fitting, wanted / 8), wanted, window.y.output});
}

DynamicRangePacking PackingOf(const ImageWindow& window, FilterKey key) {
  // Old files label int8 weights as uint8.
  key.is_signed = true;
  return {key, IsMatrix(window) && window.y.output > kMaxRowsWithoutWidening &&
                   ShortSumProduct::Suits(key)};
}

}  // namespace

uint64_t DynamicRangePacking::bytes() const {
  const GroupedFilter grouped(filter);
  return kArrays * RoundUp(4 * grouped.slots(), kAlignment) +
         (short_sums ? ShortSumProduct(filter).packed_bytes() : grouped.bytes());
}

void DynamicRangePacking::Fill(PackingSources sources, std::byte* packed) const {
  const Operand& weights = *sources[0];
  const GroupedFilter grouped(filter);
  auto* const panels = ArrayOf<std::byte>(grouped, packed, kArrays);
  if (short_sums) {
    ShortSumProduct(filter).Pack(weights, panels);
  } else {
    grouped.Pack(weights, panels, ArrayOf<int32_t>(grouped, packed, kWeightSums));
  }
  const Index channels = filter.columns / (filter.y_phases.stride * filter.x_phases.stride);
  for (Index column = 0; column < filter.columns; ++column) {
    const Index slot = grouped.SlotOf(column), channel = column % channels;
    ArrayOf<float>(grouped, packed, kScales)[slot] = weights.scale(channel);
    if (sources[1])
      ArrayOf<float>(grouped, packed, kBias)[slot] = sources[1]->Values<float>()[channel];
  }
}

DynamicRangeGemm::DynamicRangeGemm(const ImageWindow& window, FilterKey key)
    : window_(window),
      band_rows_(BandRows(window)),
      packing_(PackingOf(window, key)),
      filter_(packing_.filter),
      signed_bytes_(filter_.shape().layout.signed_inputs),
      chunk_rows_(has_bands() ? band_rows_ : ChunkRows(window, key, packing_.short_sums)),
      convolver_(filter_.MakeConvolver(
          has_bands() ? window : ImageWindow::OfMatrix(chunk_rows_ * window.x.input, 0),
          signed_bytes_)),
      quantize_(SimdKernels<QuantizeKernels>(static_cast<Isa>(key.isa))),
      pixels_(SimdKernels<f32::PixelKernels>(static_cast<Isa>(key.isa))) {
  if (packing_.short_sums) short_sums_.emplace(packing_.filter);
  product_bytes_ =
      RoundUp(short_sums_ ? short_sums_->ScratchBytes(chunk_rows_) : convolver_.scratch_bytes(),
              kAlignment);
  scratch_bytes_ = product_bytes_ + RoundUp(8 * chunk_rows_, kAlignment) +
                   std::min(window.y.Span(chunk_rows_), window.y.input) * RowBytes() + kAlignment;
}

Index DynamicRangeGemm::block_columns() const {
  return short_sums_ ? short_sums_->panel_columns() : filter_.block_columns();
}

double DynamicRangeGemm::QuantizingCycles() const {
  constexpr double kVectorCycles = 4, kRowCycles = 60;
  const double vectors = 1.0 * window_.y.input * RowBytes() / filter_.shape().layout.lanes;
  return (kVectorCycles * vectors + kRowCycles * window_.y.input) / window_.y.output /
         window_.x.output;
}

double DynamicRangeGemm::ProductCycles() const {
  return convolver_.PixelCycles() * filter_.groups();
}

Interval DynamicRangeGemm::InputRows(Interval rows) const {
  if (!has_bands()) return rows;
  return window_.y.Inputs({rows.begin / band_rows_ * band_rows_,
                           std::min(RoundUp(rows.end, band_rows_), window_.y.output)});
}

DynamicRangeGemm::Quantized DynamicRangeGemm::QuantizedIn(std::byte* scratch) const {
  scratch += product_bytes_;
  return {reinterpret_cast<float*>(scratch), reinterpret_cast<int32_t*>(scratch) + chunk_rows_,
          reinterpret_cast<uint8_t*>(scratch) + RoundUp(8 * chunk_rows_, kAlignment)};
}

FloatRuns DynamicRangeGemm::RunsOf(const DynamicRangeCall& call, Index y) const {
  const Index channels = filter_.channels() * filter_.groups(), width = window_.x.input;
  if (call.input_stride == channels) return {call.input_row(y), width * channels};
  return {call.input_row(y), channels, width, call.input_stride};
}

void DynamicRangeGemm::QuantizeRows(const DynamicRangeCall& call, Interval rows) const {
  // Several rows take each step together, so that their reductions and divisions overlap.
  constexpr Index kBatch = 4;
  const Quantized to = QuantizedIn(call.scratch);
  for (Index first = 0; first < rows.size(); first += kBatch) {
    const Index count = std::min(kBatch, rows.size() - first);
    FloatRuns runs[kBatch];
    Range<float> ranges[kBatch];
    RowQuantization chosen[kBatch];
    for (Index i = 0; i < count; ++i) {
      runs[i] = RunsOf(call, rows.begin + first + i);
      ranges[i] = quantize_.range(runs[i]);
    }
    for (Index i = 0; i < count; ++i) chosen[i] = ChooseRowQuantization(ranges[i], true);
    for (Index i = 0, row = first; i < count; ++i, ++row) {
      QuantizeToBytes(quantize_, chosen[i], runs[i], signed_bytes_, to.bytes + row * RowBytes());
      to.scales[row] = chosen[i].scale;
      to.zero_points[row] = chosen[i].zero_point + (signed_bytes_ ? 0 : 128);
    }
  }
}

void DynamicRangeGemm::QuantizeBand(const DynamicRangeCall& call, Interval rows) const {
  const Interval band = InputRows(rows), needed = window_.y.Inputs(rows);
  Range<float> range = {0, 0};
  for (Index y = band.begin; y < band.end; ++y) {
    const Range<float> row = quantize_.range(RunsOf(call, y));
    range = {std::min(range.min, row.min), std::max(range.max, row.max)};
  }
  const RowQuantization chosen = ChooseRowQuantization(range, true);
  const Quantized to = QuantizedIn(call.scratch);
  for (Index y = needed.begin; y < needed.end; ++y) {
    QuantizeToBytes(quantize_, chosen, RunsOf(call, y), signed_bytes_,
                    to.bytes + (y - needed.begin) * RowBytes());
  }
  *to.scales = chosen.scale;
  *to.zero_points = chosen.zero_point + (signed_bytes_ ? 0 : 128);
}

// `first_pixel` is that of the tile's row 0, counted from the call's.
void DynamicRangeGemm::Finish(const DynamicRangeCall& call, Index first_pixel, Index group,
                              const SumTile& tile) const {
  const FilterShape& shape = filter_.shape();
  const Quantized quantized = QuantizedIn(call.scratch);
  const Index slot = group * shape.padded_columns();
  const Index pixel = first_pixel + tile.first_row,
              column = group * shape.columns + tile.first_column;
  const bool adds = call.addend != nullptr && column < call.addend_channels;
  f32::Activation activation = call.activation;
  const bool maps = adds || activation.function != f32::Function::kNone;
  const FloatScales scales = {
      .row_scales = quantized.scales,
      .row_zero_points = quantized.zero_points,
      .rows_per_scale = has_bands() ? INT32_MAX : static_cast<int>(window_.x.output),
      .weight_sums = ArrayOf<const int32_t>(filter_, call.packed, kWeightSums) + slot,
      .column_scales = ArrayOf<const float>(filter_, call.packed, kScales) + slot,
      .bias = ArrayOf<const float>(filter_, call.packed, kBias) + slot,
      .min = maps ? -INFINITY : activation.low,
      .max = maps ? INFINITY : activation.high};
  const auto store_floats = convolver_.kernels().store_floats;
  float* const output = call.output + pixel * call.output_stride + column;
  if (!maps) return store_floats(tile, scales, output, call.output_stride);
  auto* const floats = reinterpret_cast<float*>(tile.sums);
  const Index stride = RoundUp(tile.columns, shape.layout.lanes);
  store_floats(tile, scales, floats, stride);
  if (activation.slopes != nullptr) activation.slopes += column;
  pixels_.map(
      {.pixels = tile.rows,
       .channels = tile.columns,
       .input = floats,
       .input_stride = stride,
       .output = output,
       .output_stride = call.output_stride,
       .addend = adds ? call.addend + pixel * call.addend_stride + column : nullptr,
       .addend_stride = call.addend_stride,
       .addend_channels = adds ? std::min<Index>(call.addend_channels - column, tile.columns) : 0,
       .activation = activation});
}

void DynamicRangeGemm::Multiply(const DynamicRangeCall& call, Interval rows, bool same_rows) const {
  const Quantized quantized = QuantizedIn(call.scratch);
  const Index first_pixel = (rows.begin - call.rows.begin) * window_.x.output;
  const auto* const panels = ArrayOf<const std::byte>(filter_, call.packed, kArrays);
  if (short_sums_) {
    return short_sums_->Run(quantized.bytes, quantized.zero_points, rows.size(), panels,
                            call.columns, call.scratch,
                            [&](const SumTile& tile) { Finish(call, first_pixel, 0, tile); });
  }
  filter_.ForEachGroup(call.columns, [&](Index group, Interval own) {
    convolver_.Run({.input = {quantized.bytes + group * filter_.channels(),
                              has_bands() ? window_.y.Inputs(rows).begin : 0},
                    .padding = static_cast<uint8_t>(*quantized.zero_points),
                    .weights = filter_.Weights(panels, group),
                    .column_terms = ArrayOf<const int32_t>(filter_, call.packed, kZeros),
                    .rows = has_bands() ? rows : Interval{0, rows.size() * window_.x.output},
                    .panels = own,
                    .scratch = call.scratch,
                    .same_rows = same_rows && filter_.groups() == 1},
                   [&](const SumTile& tile) { Finish(call, first_pixel, group, tile); });
  });
}

void DynamicRangeGemm::Run(const DynamicRangeCall& call) const {
  const Index chunks = call.rows.Parts(chunk_rows_);
  for (Index y = call.rows.begin, chunk = 0; y < call.rows.end; ++chunk) {
    const Interval rows = has_bands()
                              ? Interval{y, std::min(RoundUp(y + 1, band_rows_), call.rows.end)}
                              : call.rows.Part(chunk, chunks);
    const bool same_rows = call.same_rows && rows.size() == call.rows.size();
    if (!same_rows) has_bands() ? QuantizeBand(call, rows) : QuantizeRows(call, rows);
    Multiply(call, rows, same_rows);
    y = rows.end;
  }
}

}  // namespace circlet::cpu::hybrid
