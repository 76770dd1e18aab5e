// One matrix product on a chosen row of the micro-kernel list, for tests and benchmarks.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <optional>
#include <vector>

#include "backends/cpu/gemm/convolver.h"
#include "backends/cpu/gemm/float_gemm.h"
#include "backends/cpu/gemm/operands.h"
#include "base/half.h"

namespace circlet::test {

// The operands are integers so small that every encoding, and every sum, holds them exactly.
class MicroKernelProduct {
 public:
  using Index = cpu::Index;

  // The depth is a multiple of 16.
  MicroKernelProduct(cpu::Isa isa, const cpu::MicroKernel& kernel, Index rows, Index depth,
                     Index columns)
      : rows_(rows), depth_(depth), columns_(columns), results_(rows * columns) {
    kernel.input == DataType::kInt8 ? PrepareBytes(isa, kernel) : PrepareFloats(isa, kernel);
  }

  static int Input(Index index) { return static_cast<int>((index * 7 + index / 13) % 3); }
  static int Weight(Index index) { return static_cast<int>((index * 5 + index / 11) % 4) - 2; }

  std::vector<float> Expected() const {
    std::vector<float> sums(results_.size());
    for (Index i = 0; i < rows_ * columns_; ++i) {
      int sum = 0;
      for (Index k = 0; k < depth_; ++k)
        sum += Input(i / columns_ * depth_ + k) * Weight(i % columns_ * depth_ + k);
      sums[i] = static_cast<float>(sum);
    }
    return sums;
  }

  const std::vector<float>& Run() {
    if (gemm_) {
      gemm_->Run({.rows = rows_,
                  .a = {.data = As<float>(input_), .stride = gemm_->depth()},
                  .b = As<float>(packed_),
                  .c = results_.data(),
                  .c_stride = gemm_->cols()});
      if (gemm_->loops().halves) WidenResults();
      return results_;
    }
    const float one = 1;
    const cpu::FloatScales scales = {&one,         zeros_.data(),
                                     INT32_MAX,    zeros_.data(),
                                     ones_.data(), reinterpret_cast<const float*>(zeros_.data()),
                                     -INFINITY,    INFINITY};
    convolver_->Run({.input = {As<uint8_t>(input_)},
                     .weights = As<int8_t>(packed_),
                     .column_terms = zeros_.data(),
                     .rows = {0, rows_},
                     .panels = {0, panels_},
                     .scratch = scratch_.data()},
                    [&](const cpu::SumTile& tile) {
                      float* to = &results_[tile.first_row * columns_ + tile.first_column];
                      convolver_->kernels().store_floats(tile, scales, to, columns_);
                    });
    return results_;
  }

 private:
  template <typename T>
  static T* As(AlignedBytes& bytes) {
    return reinterpret_cast<T*>(bytes.data());
  }

  static AlignedBytes Encode(DataType type, Index count, int (*value)(Index)) {
    AlignedBytes bytes = AlignedBytes::Zeroed(ByteSize(type, count));
    const int bits = cpu::WeightBits(type);
    for (Index i = 0; i < count; ++i) {
      const auto real = static_cast<float>(value(i));
      if (type == DataType::kFloat32) {
        As<float>(bytes)[i] = real;
      } else if (ElementSize(type) == 2) {
        As<uint16_t>(bytes)[i] =
            type == DataType::kFloat16 ? FloatToHalf(real) : FloatToBFloat16(real);
      } else {
        As<uint8_t>(bytes)[i * bits / 8] |= (value(i) & ((1 << bits) - 1)) << i * bits % 8;
      }
    }
    return bytes;
  }

  void PrepareFloats(cpu::Isa isa, const cpu::MicroKernel& kernel) {
    input_ = Encode(kernel.input, rows_ * depth_, Input);
    if (kernel.floats().halves) return PrepareHalves(isa, kernel);
    const cpu::f32::Gemm& gemm =
        gemm_.emplace(isa, kernel, depth_ * ElementSize(kernel.input) / 4, columns_);
    packed_ = AlignedBytes::Zeroed(gemm.packed_floats() * sizeof(float));
    AlignedBytes weights = Encode(kernel.weights, columns_ * depth_, Weight);
    gemm.Pack(As<float>(weights), 1, gemm.words(), As<float>(packed_), gemm.panels());
    for (Index c = 0; gemm.scaled() && c < columns_; ++c)
      gemm.PackScale(c, 1, 0, As<float>(packed_));
  }

  // A word of the weights holds two columns.
  void PrepareHalves(cpu::Isa isa, const cpu::MicroKernel& kernel) {
    const cpu::f32::Gemm& gemm = gemm_.emplace(isa, kernel, depth_ / 2, cpu::DivideUp(columns_, 2));
    std::vector<uint16_t> weights(2 * gemm.cols() * depth_);
    for (Index i = 0; i < columns_ * depth_; ++i)
      weights[i % depth_ * 2 * gemm.cols() + i / depth_] =
          FloatToHalf(static_cast<float>(Weight(i)));
    packed_ = AlignedBytes::Zeroed(gemm.packed_floats() * sizeof(float));
    gemm.Pack(reinterpret_cast<const float*>(weights.data()), gemm.cols(), 1, As<float>(packed_),
              gemm.panels());
  }

  void WidenResults() {
    std::vector<uint16_t> halves(rows_ * 2 * gemm_->cols());
    std::memcpy(halves.data(), results_.data(), halves.size() * sizeof(uint16_t));
    for (Index i = 0; i < rows_ * columns_; ++i)
      results_[i] = HalfToFloat(halves[i / columns_ * 2 * gemm_->cols() + i % columns_]);
  }

  void PrepareBytes(cpu::Isa isa, const cpu::MicroKernel& kernel) {
    input_ = Encode(DataType::kInt8, rows_ * depth_, Input);
    AlignedBytes weights = Encode(DataType::kInt8, columns_ * depth_, Weight);
    const cpu::FilterSource source = {.data = As<uint8_t>(weights),
                                      .format = {true, 0},
                                      .columns = columns_,
                                      .segments = 1,
                                      .segment_length = depth_,
                                      .column_stride = depth_,
                                      .bits = cpu::WeightBits(kernel.weights)};
    const cpu::FilterShape shape(kernel, source);
    panels_ = shape.panels();
    packed_ = AlignedBytes(shape.bytes());
    zeros_.resize(shape.padded_columns());
    ones_.assign(zeros_.size(), 1);
    cpu::PackFilter(shape, source, As<int8_t>(packed_), std::vector(zeros_).data());
    convolver_.emplace(isa, cpu::ImageWindow::OfMatrix(rows_, depth_), shape.layout.signed_inputs,
                       shape);
    scratch_ = AlignedBytes(convolver_->scratch_bytes());
  }

  Index rows_, depth_, columns_, panels_ = 0;
  std::vector<float> results_, ones_;
  std::vector<int32_t> zeros_;
  AlignedBytes input_, packed_, scratch_;
  std::optional<cpu::f32::Gemm> gemm_;
  std::optional<cpu::Convolver> convolver_;
};

}  // namespace circlet::test
