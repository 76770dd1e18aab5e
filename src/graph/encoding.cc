#include "graph/encoding.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iterator>

#include "base/error.h"
#include "base/half.h"

namespace circlet {
namespace {

// Every weight of a language model is unpacked while it loads, so 16 codes are moved at a time.
using Bytes = uint8_t __attribute__((vector_size(16)));
using Words = uint64_t __attribute__((vector_size(16)));

template <typename T>
T Read(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof(value));
  return value;
}

int ByteAt(const std::byte* from, int index) { return std::to_integer<int>(from[index]); }
float HalfAt(const std::byte* from) { return HalfToFloat(Read<uint16_t>(from)); }

// Codes 16 * `run` onwards, of a field of kBits each. Its bytes are in stretches of kStretch: a
// stretch has its first kStretch codes in the lowest bits, the next kStretch above those, and so
// on.
template <int kBits, int kStretch>
Bytes Field(const std::byte* field, int run) {
  constexpr int kPerByte = 8 / kBits;
  const int layer = 16 * run / kStretch;
  const Bytes bytes = Read<Bytes>(field + layer / kPerByte * kStretch + 16 * run % kStretch);
  return (bytes >> (layer % kPerByte * kBits)) & uint8_t{(1 << kBits) - 1};
}

// 16 for each of 16 bits that is set, from the lowest bit on.
Bytes FifthBits(const std::byte* bits) {
  constexpr uint64_t kEveryByte = 0x0101010101010101, kOwnBit = 0x8040201008040201;
  const Words spread = Words{ByteAt(bits, 0) * kEveryByte, ByteAt(bits, 1) * kEveryByte} & kOwnBit;
  return reinterpret_cast<Bytes>(reinterpret_cast<Bytes>(spread) != 0) & 16;
}

template <int kValues, typename CodesOfRun>
void StoreCodes(const Codes& to, const CodesOfRun& codes_of_run) {
#pragma GCC unroll 16
  for (int run = 0; run < kValues / 16; ++run) {
    const Bytes codes = codes_of_run(run);
    std::memcpy(to.codes + 16 * run, &codes, sizeof(codes));
  }
}

void UnpackQ8(const std::byte* block, const Codes& to) {
  to.scales[0] = HalfAt(block);
  StoreCodes<32>(to, [&](int run) { return Read<Bytes>(block + 2 + 16 * run) ^ 0x80; });
}

// A scale, perhaps a minimum, perhaps 32 fifth bits, and 32 nibbles.
template <int kBits, bool kMinimum>
void UnpackNibbles(const std::byte* block, const Codes& to) {
  to.scales[0] = HalfAt(block);
  if (kMinimum) to.minimums[0] = HalfAt(block + 2);
  const std::byte* rest = block + (kMinimum ? 4 : 2);
  StoreCodes<32>(to, [&](int run) {
    return kBits == 4 ? Field<4, 16>(rest, run)
                      : Field<4, 16>(rest + 4, run) | FifthBits(rest + 2 * run);
  });
}

void UnpackQ2K(const std::byte* block, const Codes& to) {
  const float scale = HalfAt(block + 80), minimum = HalfAt(block + 82);
  for (int group = 0; group < 16; ++group) {
    to.scales[group] = scale * static_cast<float>(ByteAt(block, group) & 15);
    to.minimums[group] = -minimum * static_cast<float>(ByteAt(block, group) >> 4);
  }
  StoreCodes<256>(to, [&](int run) { return Field<2, 32>(block + 16, run); });
}

void UnpackQ3K(const std::byte* block, const Codes& to) {
  const std::byte* steps = block + 96;
  const float scale = HalfAt(block + 108);
  for (int group = 0; group < 16; ++group) {
    const int low = ByteAt(steps, group % 8) >> (group / 8 * 4) & 15;
    const int high = ByteAt(steps, 8 + group % 4) >> (group / 4 * 2) & 3;
    to.scales[group] = scale * static_cast<float>(low + 16 * high - 32);
  }
  StoreCodes<256>(
      to, [&](int run) { return Field<2, 32>(block + 32, run) | Field<1, 32>(block, run) << 2; });
}

// Q4_K and Q5_K: 12 bytes hold a scale and a minimum of 6 bits for each of 8 groups.
template <int kBits>
void UnpackQ4K(const std::byte* block, const Codes& to) {
  const float scale = HalfAt(block), minimum = HalfAt(block + 2);
  const auto steps = [&](int index) { return ByteAt(block + 4, index); };
  for (int j = 0; j < 4; ++j) {
    to.scales[j] = scale * static_cast<float>(steps(j) & 63);
    to.minimums[j] = -minimum * static_cast<float>(steps(j + 4) & 63);
    to.scales[j + 4] = scale * static_cast<float>((steps(j + 8) & 15) + 16 * (steps(j) >> 6));
    to.minimums[j + 4] =
        -minimum * static_cast<float>((steps(j + 8) >> 4) + 16 * (steps(j + 4) >> 6));
  }
  StoreCodes<256>(to, [&](int run) {
    return kBits == 4 ? Field<4, 32>(block + 16, run)
                      : Field<4, 32>(block + 48, run) | Field<1, 32>(block + 16, run) << 4;
  });
}

void UnpackQ6K(const std::byte* block, const Codes& to) {
  const float scale = HalfAt(block + 208);
  for (int group = 0; group < 16; ++group) {
    to.scales[group] = scale * static_cast<float>(Read<int8_t>(block + 192 + group));
  }
  StoreCodes<256>(
      to, [&](int run) { return Field<4, 64>(block, run) | Field<2, 32>(block + 128, run) << 4; });
}

void UnpackIq4Xs(const std::byte* block, const Codes& to) {
  const float scale = HalfAt(block);
  for (int group = 0; group < 8; ++group) {
    const int low = ByteAt(block + 4, group / 2) >> (group % 2 * 4) & 15;
    const int high = Read<uint16_t>(block + 2) >> (2 * group) & 3;
    to.scales[group] = scale * static_cast<float>(low + 16 * high - 32);
  }
  StoreCodes<256>(to, [&](int run) { return Field<4, 16>(block + 8, run); });
}

constexpr bool kMinimum = true;
constexpr CodeFormat kNonlinear = {.bits = 4, .group = 32, .nonlinear = true};

// In the order of DataType.
constexpr Encoding kEncodings[] = {
    {"float32", 4, 1, 0},
    {"float16", 2, 1, 1},
    {"int32", 4},
    {"uint8", 1},
    {"int64", 8},
    {"string", 0},
    {"bool", 1},
    {"int16", 2},
    {"complex64", 8},
    {"int8", 1},
    {"float64", 8},
    {"complex128", 16},
    {"uint64", 8},
    {"resource", 4},
    {"opaque", 0},
    {"uint32", 4},
    {"uint16", 2},
    {"int4", 1, 2},
    {"bfloat16", 2, 1, 30},
    {"int2", 1, 4},
    {"uint4", 1, 2},
    {"ggml_q4_0", 18, 32, 2, {4, 32}, UnpackNibbles<4, false>},
    {"ggml_q8_0", 34, 32, 8, {8, 32}, UnpackQ8},
    {"ggml_q4_1", 20, 32, 3, {4, 32, kMinimum}, UnpackNibbles<4, kMinimum>},
    {"ggml_q5_0", 22, 32, 6, {5, 32}, UnpackNibbles<5, false>},
    {"ggml_q5_1", 24, 32, 7, {5, 32, kMinimum}, UnpackNibbles<5, kMinimum>},
    {"ggml_q2_k", 84, 256, 10, {2, 16, kMinimum}, UnpackQ2K},
    {"ggml_q3_k", 110, 256, 11, {3, 16}, UnpackQ3K},
    {"ggml_q4_k", 144, 256, 12, {4, 32, kMinimum}, UnpackQ4K<4>},
    {"ggml_q5_k", 176, 256, 13, {5, 32, kMinimum}, UnpackQ4K<5>},
    {"ggml_q6_k", 210, 256, 14, {6, 16}, UnpackQ6K},
    {"ggml_iq4_nl", 18, 32, 20, kNonlinear, UnpackNibbles<4, false>},
    {"ggml_iq4_xs", 136, 256, 23, kNonlinear, UnpackIq4Xs},
};
static_assert(std::size(kEncodings) == kDataTypeCount);

}  // namespace

const Encoding& EncodingOf(DataType type) { return kEncodings[static_cast<int>(type)]; }

std::optional<DataType> GgmlType(uint32_t ggml_id) {
  for (int type = 0; type < kDataTypeCount; ++type) {
    if (int64_t{kEncodings[type].ggml_id} == ggml_id) return static_cast<DataType>(type);
  }
  return std::nullopt;
}

void DecodeBlocks(DataType type, const std::byte* data, int64_t first, std::span<float> values) {
  const Encoding& encoding = EncodingOf(type);
  const CodeFormat format = encoding.format;
  uint8_t codes[kLargestBlock];
  float scales[kLargestBlock / 16], minimums[kLargestBlock / 16];
  const std::byte* block = data + first / encoding.block_values * encoding.block_bytes;
  auto i = static_cast<int>(first % encoding.block_values);
  for (auto value = values.begin(); value != values.end(); block += encoding.block_bytes, i = 0) {
    encoding.unpack(block, {codes, scales, minimums});
    for (; i < encoding.block_values && value != values.end(); ++i, ++value) {
      const int group = format.group == 16 ? i / 16 : i / 32;
      *value = scales[group] * static_cast<float>(LevelOf(format, codes[i]));
      if (format.has_minimum) *value += minimums[group];
    }
  }
}

void EncodeBlocks(DataType type, std::span<const float> values, std::byte* data) {
  const bool nibbles = type == DataType::kGgmlQ4;
  RequireSupported(nibbles || type == DataType::kGgmlQ8, "cannot quantize to {}", type);
  for (size_t at = 0; at + 32 <= values.size(); at += 32, data += EncodingOf(type).block_bytes) {
    const float* block = values.data() + at;
    const float peak = *std::max_element(
        block, block + 32, [](float a, float b) { return std::abs(a) < std::abs(b); });
    const float scale = nibbles ? peak / -8 : std::abs(peak) / 127;
    const float inverse = std::isnormal(scale) ? 1 / scale : 0;
    const uint16_t half = FloatToHalf(scale);
    std::memcpy(data, &half, sizeof(half));
    if (nibbles) {
      const auto code = [&](int i) {
        return std::min(15, static_cast<int>(block[i] * inverse + 8.5f));
      };
      for (int i = 0; i < 16; ++i)
        data[2 + i] = static_cast<std::byte>(code(i) | code(i + 16) << 4);
    } else {
      for (int i = 0; i < 32; ++i)
        data[2 + i] = static_cast<std::byte>(std::lround(block[i] * inverse));
    }
  }
}

}  // namespace circlet
