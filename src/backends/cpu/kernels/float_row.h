// Float kernels that work along the rows of a dense matrix, or down its columns.
#pragma once

#include <array>
#include <cstdint>

#include "backends/cpu/machine/index.h"

namespace circlet::cpu::general {

// The output may be the input.
struct RowBlock {
  const float* input;
  float* output;
  Index rows;
  Index cols;
};

// y = (x - mean) / max(sqrt(variance + epsilon), least_deviation) * gamma + beta
struct NormParameters {
  bool centered = false;  // Otherwise the mean is taken as 0.
  float weight = 1;       // Of each square in the variance.
  float epsilon = 0;
  float least_deviation = 0;
  const float* gamma = nullptr;  // For each column; optional.
  const float* beta = nullptr;
};

enum class Reducer { kSum, kMax, kMin };

struct ReduceKernels {
  // output[row] = the row reduced.
  void (*rows)(const RowBlock& block);
  // output[col] = the column reduced. Rows are `stride` apart.
  void (*columns)(const RowBlock& block, Index stride);
};

// Whether the softmax kernels take this as a beta or a scale.
constexpr bool IsModerate(float factor) { return factor > 1e-20f && factor < 1e20f; }

struct RowKernels {
  void (*normalize)(const RowBlock& block, const NormParameters& parameters);
  // Normalizes each column, with a gamma and a beta that are `step` apart from column to column.
  void (*normalize_columns)(const RowBlock& block, Index stride, const NormParameters& parameters,
                            Index step);
  void (*softmax)(const RowBlock& block, float beta);
  void (*log_softmax)(const RowBlock& block, float beta);
  // In place, the numerators of softmax(scale * x + mask), and the inverse of each denominator.
  void (*exponentiate)(float* scores, Index rows, Index cols, float scale, const float* mask,
                       Index mask_stride, float* inverse_sums);
  // Multiplies each row by its factor. Output rows are `stride` apart.
  void (*scale_rows)(const RowBlock& block, const float* factors, Index stride);
  // output = matrix * vector and output = vector * matrix. Rows are `stride` apart.
  void (*dot_rows)(const RowBlock& matrix, Index stride, const float* vector);
  void (*mix_rows)(const RowBlock& matrix, Index stride, const float* vector);
  std::array<ReduceKernels, 3> reduce;  // By Reducer.
};

}  // namespace circlet::cpu::general
