// The dynamic-range product, on one thread: it quantizes a float image, multiplies the bytes by an
// integer filter, and ends in the epilogue that float layers have.
//
// Each row of a matrix gets its own scale and zero point, and so does each row of a large image
// under a 1x1 window. Otherwise a fixed band of output rows shares those of the input under it.
// That is never coarser than one scale for the image, needs no pass over the whole image first,
// and gives results that do not depend on how the rows are shared among threads.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "backend_api/weight_store.h"
#include "backends/cpu/gemm/grouped_filter.h"
#include "backends/cpu/gemm/short_sum_product.h"
#include "backends/cpu/kernels/float_pixel.h"
#include "backends/cpu/kernels/quantize.h"

namespace circlet::cpu::hybrid {

// Of the filter and the optional bias. Column i is channel i modulo their channels.
struct DynamicRangePacking {
  static constexpr std::string_view kName = "dynamic_range";
  static constexpr int kVersion = 1;

  uint64_t bytes() const;
  void Fill(PackingSources sources, std::byte* packed) const;

  FilterKey filter;
  Index short_sums;
};

// output = activation(input * filter + bias + addend). Strides are from pixel to pixel, in floats.
struct DynamicRangeCall {
  FunctionRef<const float*(Index y)> input_row;
  Index input_stride;
  const std::byte* packed;
  Interval rows;     // Of the output. Their pixels, and the addend's, are evenly spaced.
  Interval columns;  // Whole blocks.
  float* output;     // Of the first of `rows`.
  Index output_stride;
  const float* addend;  // Optional; zero from channel `addend_channels` on. May be the output.
  Index addend_stride;
  Index addend_channels;
  f32::Activation activation;
  std::byte* scratch;
  bool same_rows;  // Whether this scratch memory has just served the same rows.
};

class DynamicRangeGemm {
 public:
  // `window` is over the channels of one group.
  DynamicRangeGemm(const ImageWindow& window, FilterKey key);

  const DynamicRangePacking& packing() const { return packing_; }
  uint64_t scratch_bytes() const { return scratch_bytes_; }
  Index block_columns() const;
  bool has_bands() const { return band_rows_ != 0; }
  // Rough costs of one output pixel.
  double QuantizingCycles() const;
  double ProductCycles() const;

  // All that the scales of output `rows` depend on.
  Interval InputRows(Interval rows) const;
  void Run(const DynamicRangeCall& call) const;

 private:
  // The parts of scratch memory that follow the product's own.
  struct Quantized {
    float* scales;
    int32_t* zero_points;  // As the bytes are multiplied.
    uint8_t* bytes;
  };

  Index RowBytes() const { return window_.x.input * filter_.channels() * filter_.groups(); }
  Quantized QuantizedIn(std::byte* scratch) const;
  FloatRuns RunsOf(const DynamicRangeCall& call, Index y) const;
  void QuantizeRows(const DynamicRangeCall& call, Interval rows) const;
  void QuantizeBand(const DynamicRangeCall& call, Interval rows) const;
  void Multiply(const DynamicRangeCall& call, Interval rows, bool same_rows) const;
  void Finish(const DynamicRangeCall& call, Index first_pixel, Index group,
              const SumTile& tile) const;

  ImageWindow window_;
  Index band_rows_;  // 0 if each row has its own scale.
  DynamicRangePacking packing_;
  GroupedFilter filter_;
  std::optional<ShortSumProduct> short_sums_;
  bool signed_bytes_;
  Index chunk_rows_;  // The most output rows that are quantized at a time.
  Convolver convolver_;
  const QuantizeKernels& quantize_;
  const f32::PixelKernels& pixels_;
  uint64_t product_bytes_, scratch_bytes_;
};

}  // namespace circlet::cpu::hybrid
