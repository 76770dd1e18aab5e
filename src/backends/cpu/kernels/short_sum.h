// An exact 8-bit matrix product for x86 without VNNI, in 10 instructions for each 16 that words
// take.
//
// pmaddubsw multiplies the weights plus 128 by the inputs less their zero point, and its results
// are added in 16 bits, wrapping, over a "chunk" of 16 inputs: four pairs go into each word. The
// word starts from -128 times the sum of its inputs, so it ends as their true sum of products if
// that fits. By the Cauchy-Schwarz inequality it does, if the inputs' norm times the largest norm
// of the weights is below 2^15. A row that is quantized by its own extremes is mostly small, and
// only a few pairs in a hundred break that rule or would saturate. Those are taken out and
// multiplied as words. Where there are too many, all the inputs are.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/machine/index.h"

namespace circlet::cpu::hybrid {

inline constexpr Index kChunk = 16;
// A panel of weights holds, for each group of four inputs, this many vectors of columns.
inline constexpr Index kShortSumVectors = 2;

// A pair of inputs that was taken out.
struct LargePair {
  int32_t weights;  // The offset of its group in a panel, in bytes.
  int16_t inputs[2];
  uint16_t sums;    // The offset of its row's sums, in bytes.
  uint16_t second;  // 1 if it is the second pair of its group.
};

// Some rows of the input, and the memory in which they are multiplied.
struct ShortSumBlock {
  static constexpr Index kMaxRows = 128;
  // Beyond one pair in this many, words are faster.
  static constexpr Index kPairsPerLarge = 8;
  static constexpr Index kSpareLarge = 64;

  const uint8_t* bytes;  // Unsigned.
  const int32_t* zero_points;
  Index rows;
  Index depth;  // A multiple of kChunk.

  std::byte* staged;  // Of 2 * rows * depth bytes.
  LargePair* large;   // Of MaxLarge() + kSpareLarge entries.
  int32_t* sums;      // A panel wide.
  Index large_count;  // Negative if the rows are staged as words.
  int32_t row_terms[kMaxRows];

  static constexpr Index MaxLarge(Index rows, Index depth) {
    return rows * depth / 2 / kPairsPerLarge;
  }
};

// All are null where the processor has a better dot product.
struct ShortSumKernels {
  // Adds 128 to a panel of int8 weights. Raises each of `norms`, one for each word of each chunk,
  // to at least the largest sum of squares among that word's weights.
  void (*finish_panel)(uint8_t* weights, Index depth, int32_t* norms);
  // `limits` has, for each pair, the largest sum of squares that its word's inputs may have.
  void (*stage)(ShortSumBlock& block, const uint16_t* limits);
  // Leaves the block's sums.
  void (*multiply)(const ShortSumBlock& block, const uint8_t* panel);
};

}  // namespace circlet::cpu::hybrid
