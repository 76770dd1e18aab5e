#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace circlet {

// Values up to kUint4 equal TFLite's TensorType.
enum class DataType : uint8_t {
  kFloat32 = 0,
  kFloat16 = 1,
  kInt32 = 2,
  kUint8 = 3,
  kInt64 = 4,
  kString = 5,  // An int32 count n, n + 1 int32 offsets from the buffer's start, then the text.
  kBool = 6,    // One byte; anything but zero is true.
  kInt16 = 7,
  kComplex64 = 8,
  kInt8 = 9,
  kFloat64 = 10,
  kComplex128 = 11,
  kUint64 = 12,
  kResource = 13,  // An int32 handle to a variable or a hash table.
  kOpaque = 14,    // A variant, or an encoding that no kernel reads.
  kUint32 = 15,
  kUint16 = 16,
  kInt4 = 17,  // Two to a byte, the first in the low nibble.
  kBFloat16 = 18,
  kInt2 = 19,
  kUint4 = 20,
  // GGML's block formats, which hold their own scales. Blocks run along the last axis.
  kGgmlQ4 = 21,  // Q4_0: 18 bytes for each 32 values.
  kGgmlQ8 = 22,  // Q8_0: 34 bytes for each 32 values.
  kGgmlQ4_1 = 23,
  kGgmlQ5_0 = 24,
  kGgmlQ5_1 = 25,
  kGgmlQ2K = 26,
  kGgmlQ3K = 27,
  kGgmlQ4K = 28,
  kGgmlQ5K = 29,
  kGgmlQ6K = 30,
  kGgmlIq4Nl = 31,
  kGgmlIq4Xs = 32,
};

// The values of DataType are those below this.
inline constexpr int kDataTypeCount = static_cast<int>(DataType::kGgmlIq4Xs) + 1;

// NumPy's name where it has one: "float32", "uint8", "bool".
std::string_view ToString(DataType type);

// Bytes in one element; 0 for strings and for packed types.
size_t ElementSize(DataType type);

}  // namespace circlet
