#include "ops/matrix.h"

#include <CL/cl_half.h>

#include <algorithm>
#include <cstring>

#include "ops/operators.h"
#include "parallel.h"
#include "sources.h"

namespace circlet::opencl {
namespace {

constexpr int64_t kBlockRows = 8;
constexpr int64_t kBlockDepth = 32;
constexpr int64_t kValuesPerTask = 1 << 18;  // Enough to repay starting a thread.

struct Layout {
  Layout(const Tensor& weights, bool halves)
      : rows(weights.shape[0]),
        depth(weights.elements / rows),
        padded_depth(CeilDiv(depth, kBlockDepth) * kBlockDepth) {
    const std::optional<CircletCodeFormat> format = plugin::CodeFormat(weights);
    // A work item decodes 8 values with one scale.
    if (format && (format->run == depth || format->run % 8 == 0)) {
      bits = format->bits <= 4 ? 4 : 8;
      scale_run = format->run == depth ? padded_depth : format->run;
      offsets = format->has_offsets;
    } else {
      bits = halves || weights.type == CIRCLET_FLOAT16 ? 16 : 32;
    }
  }

  int64_t padded_rows() const { return CeilDiv(rows, kMostTileChannels) * kMostTileChannels; }
  int64_t value_bytes() const { return padded_rows() * padded_depth * bits / 8; }
  int64_t scales() const { return scale_run == 0 ? 0 : CeilDiv(padded_depth, scale_run); }
  int64_t factors() const { return offsets ? 2 : 1; }

  int64_t rows;
  int64_t depth;
  int64_t padded_depth;
  int bits = 0;
  int64_t scale_run = 0;  // 0 for plain floats.
  bool offsets = false;
};

class Packer {
 public:
  Packer(const Tensor& weights, const Layout& layout)
      : weights_(weights),
        layout_(layout),
        values_(layout.value_bytes(), '\0'),
        scales_(layout.padded_rows() * layout.scales() * layout.factors()) {}

  // The values, and then the scales.
  std::string Pack() && {
    const int64_t rows_per_task = CeilDiv(kValuesPerTask, layout_.depth);
    InParallel(CeilDiv(layout_.rows, rows_per_task), [&](size_t task) {
      const int64_t first = static_cast<int64_t>(task) * rows_per_task;
      const int64_t end = std::min(first + rows_per_task, layout_.rows);
      layout_.scale_run == 0 ? PackFloats(first, end) : PackCodes(first, end);
    });
    return std::move(values_) + BytesOf(scales_);
  }

 private:
  // Deals a padded row out among its blocks.
  void Put(int64_t row, const void* bytes) {
    const int64_t steps = layout_.padded_depth / kBlockDepth;
    const int64_t piece = kBlockDepth * layout_.bits / 8;
    for (int64_t step = 0; step < steps; ++step) {
      std::memcpy(
          &values_[((row / kBlockRows * steps + step) * kBlockRows + row % kBlockRows) * piece],
          static_cast<const char*>(bytes) + step * piece, piece);
    }
  }

  void PackFloats(int64_t first, int64_t end) {
    std::vector<float> floats(layout_.padded_depth);
    std::vector<cl_half> halves(layout_.padded_depth);
    for (int64_t row = first; row < end; ++row) {
      plugin::Decode(weights_, row * layout_.depth, std::span(floats).first(layout_.depth));
      if (layout_.bits == 32) {
        Put(row, floats.data());
        continue;
      }
      std::ranges::transform(floats, halves.begin(),
                             [](float x) { return cl_half_from_float(x, CL_HALF_RTE); });
      Put(row, halves.data());
    }
  }

  void PackCodes(int64_t first, int64_t end) {
    std::vector<int8_t> codes(layout_.padded_depth);
    std::vector<uint8_t> nibbles(layout_.padded_depth / 2);
    std::vector<float> scales(layout_.scales()), offsets(layout_.scales());
    for (int64_t row = first; row < end; ++row) {
      plugin::UnpackRow(weights_, row, codes.data(), scales.data(), offsets.data());
      for (size_t i = 0; layout_.bits == 4 && i < nibbles.size(); ++i) {
        nibbles[i] = (codes[2 * i] & 15) | (codes[2 * i + 1] & 15) << 4;
      }
      Put(row, layout_.bits == 4 ? static_cast<const void*>(nibbles.data()) : codes.data());
      for (int64_t i = 0; i < layout_.scales(); ++i) {
        const int64_t place =
            (row / kBlockRows * layout_.scales() + i) * kBlockRows + row % kBlockRows;
        scales_[place * layout_.factors()] = scales[i];
        if (layout_.offsets) scales_[2 * place + 1] = offsets[i];
      }
    }
  }

  const Tensor& weights_;
  const Layout& layout_;
  std::string values_;
  std::vector<float> scales_;
};

}  // namespace

void CheckMatrix(const Tensor& weights) {
  Require(weights.data != nullptr, "the weights are not constants");
  // Old files give this label to signed weights.
  Require(weights.type != CIRCLET_UINT8, "the weights are uint8, and the values float32");
}

void BindMatrix(const Matrix& matrix, Kernel& kernel, Builder& builder) {
  const Layout layout(matrix.weights, matrix.halves);
  kernel.Include(source::matrix);
  kernel.DefineSize("MATRIX_DEPTH", layout.depth);
  kernel.Define("WEIGHT_BITS", layout.bits);
  kernel.Define("SCALE_RUN", layout.scales() == 1 ? 0 : layout.scale_run);
  kernel.Define("OFFSETS", layout.offsets);
  BindOtherMatrix("weights", matrix, kernel, builder);
}

bool PackAlike(const Tensor& weights, const Tensor& other, bool halves) {
  const Layout a(weights, halves), b(other, halves);
  return a.depth == b.depth && a.bits == b.bits && a.scale_run == b.scale_run &&
         a.offsets == b.offsets;
}

void BindOtherMatrix(const std::string& name, const Matrix& matrix, Kernel& kernel,
                     Builder& builder) {
  const Layout layout(matrix.weights, matrix.halves);
  kernel.DefineArgument(name + "_ROWS", layout.rows);
  kernel.DefineArgument(name + "_SCALES", layout.value_bytes());
  builder.Packed(
      kernel, name, CIRCLET_UINT8, matrix.node, layout.bits,
      [&] { return Packer(matrix.weights, layout).Pack(); }, matrix.table);
}

}  // namespace circlet::opencl
