// How 8-bit operands are laid out for an instruction set's dot product, and the plain data that
// the quantized kernels share.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "backends/cpu/machine/isa.h"

namespace circlet::cpu {

struct DotLayout {
  // 32-bit sums in a vector.
  int lanes;
  // Products that one instruction adds to a sum. 4 where it multiplies bytes. 2 on x86 without
  // VNNI, which multiplies 16-bit words: its byte multiply, pmaddubsw, saturates.
  int group;
  // Vectors across a panel of weights. With six rows of sums they take 3/4 of the registers.
  int panel_vectors;
  // Whether inputs are multiplied as signed numbers. Weights always are.
  bool signed_inputs;
  // Each segment of the depth is padded to a multiple of this many groups.
  int groups_per_step = 1;
  // Whether it adds two products in 16 bits, as plain NEON does. A weight of -128 then needs care.
  bool joins_products = false;
  // Whether it multiplies bytes with pmaddubsw after all, in the way of clipping.h.
  bool clips = false;
  // Whether it multiplies on AMX tiles.
  bool tiles = false;

  // The size of an input element as it is multiplied.
  constexpr int element_bytes() const { return 4 / group; }
  constexpr int panel_columns() const { return lanes * panel_vectors; }
  // Whether FloatScaling is available: it needs instructions that state their own rounding.
  constexpr bool scales_by_floats() const { return lanes == 16; }
  // What to xor into a stored input byte to give it the sign that the instruction wants.
  constexpr uint8_t Flip(bool is_signed) const { return is_signed == signed_inputs ? 0 : 0x80; }
  // The number that a stored input byte is multiplied as.
  constexpr int Multiplicand(uint8_t byte, bool is_signed) const {
    const auto flipped = static_cast<uint8_t>(byte ^ Flip(is_signed));
    return signed_inputs ? static_cast<int8_t>(flipped) : flipped;
  }
};

constexpr DotLayout DotLayoutOf(Isa isa) {
  const bool arm = Has(isa, Feature::kNeon);
  const bool bytes = arm || Has(isa, Feature::kAvxVnni) || Has(isa, Feature::kAvx512Vnni);
  return {.lanes = VectorBytes(isa) / 4,
          .group = bytes ? 4 : 2,
          .panel_vectors = VectorRegisters(isa) / 8,
          .signed_inputs = arm,
          .joins_products = arm && !Has(isa, Feature::kDotProd)};
}

// An AMX tile holds this many rows of this many groups.
inline constexpr int kTileRows = 16;
inline constexpr int kTileGroups = 16;

// How to read a tensor's bytes.
struct ByteFormat {
  bool is_signed;
  int zero_point;

  constexpr uint8_t zero_byte() const { return static_cast<uint8_t>(zero_point); }
  constexpr int Centered(uint8_t byte) const {
    return (is_signed ? static_cast<int8_t>(byte) : byte) - zero_point;
  }
  // The format of the same real values once each byte's top bit is inverted.
  constexpr ByteFormat Flipped() const {
    return {!is_signed, zero_point + (is_signed ? 128 : -128)};
  }
};

// The stored values that a result may take. Only their low bytes and their differences count.
struct ByteRange {
  int zero_point;
  int min;
  int max;

  constexpr ByteRange Flipped() const { return {zero_point + 128, min + 128, max + 128}; }
};

// Per-channel requantization, as scaling.h reads it. The arrays are padded to whole vectors.
struct ChannelScales {
  const int32_t* multipliers;  // In 0 .. 2^31 - 1, with 31 fractional bits.
  const int32_t* exponents;
  // For each kFloatScalingBlock channels, whether they use the next three arrays instead.
  const bool* by_floats;
  const float* high_factors;
  const float* low_factors;
  const float* nudges;
  ByteRange range;
  // No exponent is positive and the range starts at the zero point, as after a ReLU.
  bool rectified;
  bool shifts_right;  // Every exponent is negative.
};
inline constexpr int kFloatScalingBlock = 64;

// What every sum must include when it is given to Scaling, which on x86 multiplies unsigned
// numbers.
constexpr uint32_t SumOffset(int exponent) {
  return IsNative(Isa::kNeon) ? 0 : 0x80000000u >> std::max(exponent, 0);
}

}  // namespace circlet::cpu
