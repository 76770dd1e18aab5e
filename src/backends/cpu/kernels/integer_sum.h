// Loops that combine quantized values into 32-bit totals, and that turn totals into stored values.
// Sums wrap. An array of totals has kSpareTotals more elements than are used.
#pragma once

#include <array>
#include <cstdint>

#include "backends/cpu/kernels/by_type.h"
#include "backends/cpu/machine/index.h"
#include "ops/fixed_point.h"

namespace circlet::cpu::integer {

inline constexpr Index kSpareTotals = 16;  // The widest vector.

// The most int16 values whose sum is sure to fit.
inline constexpr Index kMaxSummedWords = 1 << 16;

// A rectangle of pixels, which may be empty. Strides are in elements.
struct Patch {
  const void* data;
  Index channels;
  Index rows;
  Index row_stride;
  Index columns;
  Index column_stride;
};

enum class Fold { kSum, kMax, kMin };

struct FoldKernels {
  // One total for each channel.
  void (*pixels)(const Patch& patch, int32_t* totals);
  // One total for each row of a dense matrix.
  void (*rows)(const void* data, Index rows, Index length, int32_t* totals);
};

struct TypedKernels {
  std::array<FoldKernels, 3> folds;  // By Fold.
  void (*store)(const int32_t* totals, Index count, Range<int32_t> range, void* out);

  const FoldKernels& operator[](Fold fold) const { return folds[static_cast<int>(fold)]; }
};

// A Requantization and a bias, as WordScales lays them out. Each array has an entry for each
// column.
struct ColumnScales {
  bool wide;
  const int32_t* mantissas;
  const int32_t* shifts;  // If wide, how far to shift right.
  // The bias. If wide, two halves of the bias times the mantissa, plus what rounds the shift.
  const int32_t* low_addends;
  const int32_t* high_addends;
  int32_t zero_point;
  Range<int32_t> range;
};

// A matrix of sums that are each low + 256 * high.
struct SplitSums {
  const int32_t* low;
  const int32_t* high;  // Optional.
  Index rows;
  Index stride;
  Interval columns;  // Of the ColumnScales.
};

// A matrix of 8-bit values. Its rows are padded to whole vectors of totals.
struct ByteColumns {
  uint8_t* data;
  Index rows;
  Index stride;
  Index columns;
  uint8_t flip;  // Makes a value unsigned when it is xored in.
};

// Up to here the sum of Softmax8's terms fits 31 bits.
inline constexpr Index kLongestSoftmaxColumn = 4095;

struct SumKernels {
  ByType<TypedKernels> typed;
  // In place. The first rounds half away from zero; the second gives ScaledOutput's result.
  void (*divide)(int32_t* totals, Index count, int32_t divisor);
  void (*rescale)(int32_t* totals, Index count, int32_t offset, Multiplier multiplier,
                  int32_t zero_point, Range<int32_t> range);
  // In place, the Softmax8 of each column. `scratch` has kSpareTotals elements for each row.
  void (*softmax_columns)(const ByteColumns& matrix, const int32_t* exps, int32_t* scratch);

  // The others are for int16.

  // Sums each channel times its weights, which are [row][column][channel] and fit 16 bits.
  void (*weigh)(const Patch& patch, const int32_t* weights, Index row_stride, int32_t* totals);
  // Takes byte `which` of each value plus 2^15.
  void (*split)(const int16_t* values, Index count, int which, uint8_t* bytes);
  // `out` is the place of the first sum.
  void (*requantize)(const SplitSums& sums, const ColumnScales& scales, int16_t* out, Index stride);
  // Dot products of pairs of dense rows.
  void (*dot_rows)(const int16_t* a, const int16_t* b, Index rows, Index length, int32_t* totals);
};

}  // namespace circlet::cpu::integer
