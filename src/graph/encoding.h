#pragma once

// How each DataType is stored. A weight format is one row of the table in encoding.cc: `ref`'s
// decoding and the back ends' packings are all derived from that row.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "circlet/data_type.h"

namespace circlet {

// What the unsigned codes of a block format mean. Neighbours in a group share a scale and a
// minimum:
//   value = scale * (code - zero_point) + minimum
struct CodeFormat {
  uint8_t bits = 0;
  uint8_t group = 0;
  bool has_minimum = false;
  bool nonlinear = false;  // kNonlinearLevels[code] takes the place of code - zero_point.

  constexpr int zero_point() const { return has_minimum ? 0 : 1 << (bits - 1); }
  bool operator==(const CodeFormat&) const = default;
};

inline constexpr int8_t kNonlinearLevels[16] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                                1,    13,   25,  38,  53,  69,  89,  113};

// What a code's scale multiplies.
constexpr int LevelOf(CodeFormat format, uint8_t code) {
  return format.nonlinear ? kNonlinearLevels[code] : code - format.zero_point();
}

// Where blocks are unpacked to: a code for each value, and the others for each group.
struct Codes {
  uint8_t* codes;
  float* scales;
  float* minimums;  // Untouched by a format that has none.
};

inline constexpr int kLargestBlock = 256;  // In values.

struct Encoding {
  std::string_view name;
  int block_bytes;
  int block_values = 1;
  int ggml_id = -1;
  // The rest is for kGgmlTypes. `unpack` takes one block, at any address.
  CodeFormat format = {};
  void (*unpack)(const std::byte* block, const Codes& to) = nullptr;
};

const Encoding& EncodingOf(DataType type);

// The type that GGUF files call `ggml_id`, if we have it.
std::optional<DataType> GgmlType(uint32_t ggml_id);

// The real values of the elements from `first` on, of data in one of kGgmlTypes.
void DecodeBlocks(DataType type, const std::byte* data, int64_t first, std::span<float> values);

// Quantizes whole blocks of finite values to kGgmlQ8 or kGgmlQ4, rounding as llama.cpp does.
void EncodeBlocks(DataType type, std::span<const float> values, std::byte* data);

}  // namespace circlet
