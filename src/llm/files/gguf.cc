#include "llm/files/gguf.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/checked.h"
#include "base/text.h"
#include "graph/encoding.h"

namespace circlet::llm {
namespace {

enum ValueType : uint32_t {
  kUint8,
  kInt8,
  kUint16,
  kInt16,
  kUint32,
  kInt32,
  kFloat32,
  kBool,
  kString,
  kArray,
  kUint64,
  kInt64,
  kFloat64,
};

// Each is many times what any model has. They bound the memory that a header can ask for.
constexpr uint64_t kMaxEntries = 1 << 16;
constexpr uint64_t kMaxListLength = 1 << 22;
constexpr uint32_t kMaxRank = 4;

std::string_view ReadString(ByteReader& reader) {
  return AsText(reader.Take(reader.Read<uint64_t>()));
}

double ReadNumber(ByteReader& reader, uint32_t type) {
  switch (type) {
    case kBool:
    case kUint8:
      return reader.Read<uint8_t>();
    case kInt8:
      return reader.Read<int8_t>();
    case kUint16:
      return reader.Read<uint16_t>();
    case kInt16:
      return reader.Read<int16_t>();
    case kUint32:
      return reader.Read<uint32_t>();
    case kInt32:
      return reader.Read<int32_t>();
    case kFloat32:
      return reader.Read<float>();
    case kUint64:
      return static_cast<double>(reader.Read<uint64_t>());
    case kInt64:
      return static_cast<double>(reader.Read<int64_t>());
    case kFloat64:
      return reader.Read<double>();
    default:
      Fail(ErrorCode::kInvalidModel, "a value has the unknown type {}", type);
  }
}

// For the error about a type that has no decoder.
std::string GgmlTypeName(uint32_t id) {
  static const std::map<uint32_t, std::string> kNames = {
      {9, "Q8_1"},   {15, "Q8_K"},  {16, "IQ2_XXS"}, {17, "IQ2_XS"}, {18, "IQ3_XXS"},
      {19, "IQ1_S"}, {21, "IQ3_S"}, {22, "IQ2_S"},   {29, "IQ1_M"},  {34, "TQ1_0"},
      {35, "TQ2_0"}, {39, "MXFP4"}, {40, "NVFP4"},   {41, "Q1_0"}};
  const auto name = kNames.find(id);
  return name == kNames.end() ? std::to_string(id) : name->second;
}

TensorType ReadTensorType(ByteReader& reader) {
  const auto rank = reader.Read<uint32_t>();
  Require(rank >= 1 && rank <= kMaxRank, "its rank is {}", rank);
  std::vector<int64_t> dims(rank);
  for (int64_t& dim : dims) dim = reader.Read<int64_t>();
  std::ranges::reverse(dims);
  const auto id = reader.Read<uint32_t>();
  const std::optional<DataType> type = GgmlType(id);
  if (!type) Fail(ErrorCode::kUnsupported, "its type {} is not supported", GgmlTypeName(id));
  Require(dims.back() % EncodingOf(*type).block_values == 0,
          "its rows of {} are not whole blocks of {}", dims.back(), *type);
  return {*type, Shape(dims)};
}

}  // namespace

Gguf::Gguf(Bytes file) {
  ByteReader reader(file);
  Require(AsText(reader.Take(kMagic.size())) == kMagic, "it is not a GGUF file");
  const auto version = reader.Read<uint32_t>();
  RequireSupported(version == 2 || version == 3,
                   "its GGUF version is {}; only little-endian files of version 2 or 3 are read",
                   version);
  const auto tensor_count = reader.Read<uint64_t>();
  const auto key_count = reader.Read<uint64_t>();
  Require(std::max(tensor_count, key_count) <= kMaxEntries,
          "it claims {} tensors and {} keys; the limit is {} of each", tensor_count, key_count,
          kMaxEntries);

  for (uint64_t i = 0; i < key_count; ++i) {
    const std::string_view key = ReadString(reader);
    try {
      Values values{.type = reader.Read<uint32_t>(), .count = 1};
      if (values.type == kArray) {
        values.type = reader.Read<uint32_t>();
        values.count = reader.Read<uint64_t>();
        RequireSupported(values.type != kArray, "lists of lists are not supported");
        Require(values.count <= kMaxListLength, "it claims {} values; the limit is {}",
                values.count, kMaxListLength);
      }
      const size_t begin = reader.offset();
      for (uint64_t j = 0; j < values.count; ++j) {
        values.type == kString ? void(ReadString(reader)) : void(ReadNumber(reader, values.type));
      }
      values.bytes = file.subspan(begin, reader.offset() - begin);
      Require(keys_.emplace(key, values).second, "it appears twice");
    } catch (...) {
      RethrowAt(Format("key '{:.100}'", key));
    }
  }

  struct Record {
    std::string_view name;
    TensorType type;
    uint64_t offset;
  };
  std::vector<Record> records;
  for (uint64_t i = 0; i < tensor_count; ++i) {
    const std::string_view name = ReadString(reader);
    try {
      records.push_back({name, ReadTensorType(reader), reader.Read<uint64_t>()});
    } catch (...) {
      RethrowAt(Format("tensor '{:.100}'", name));
    }
  }

  const auto alignment = static_cast<uint64_t>(Integer("general.alignment").value_or(32));
  Require(std::has_single_bit(alignment), "its alignment {} is not a power of two", alignment);
  const Bytes data =
      file.subspan(std::min<uint64_t>(RoundUp(uint64_t{reader.offset()}, alignment), file.size()));
  std::ranges::sort(records, {}, &Record::offset);
  uint64_t end = 0;
  for (const auto& [name, type, offset] : records) {
    try {
      Require(offset >= end, "it overlaps another");
      Require(weights_.emplace(name, Weight{type, Slice(data, offset, type.bytes())}).second,
              "it appears twice");
      end = offset + type.bytes();
    } catch (...) {
      RethrowAt(Format("tensor '{:.100}'", name));
    }
  }
}

std::vector<std::string_view> Gguf::Strings(std::string_view key) const {
  const auto entry = keys_.find(key);
  if (entry == keys_.end()) return {};
  Require(entry->second.type == kString, "key '{}' holds numbers, not text", key);
  ByteReader reader(entry->second.bytes);
  std::vector<std::string_view> strings(entry->second.count);
  for (std::string_view& string : strings) string = ReadString(reader);
  return strings;
}

std::vector<double> Gguf::Numbers(std::string_view key) const {
  const auto entry = keys_.find(key);
  if (entry == keys_.end()) return {};
  Require(entry->second.type != kString, "key '{}' holds text, not numbers", key);
  ByteReader reader(entry->second.bytes);
  std::vector<double> numbers(entry->second.count);
  for (double& number : numbers) {
    number = ReadNumber(reader, entry->second.type);
    Require(!std::isnan(number), "key '{}' holds a NaN", key);
  }
  return numbers;
}

std::optional<std::string_view> Gguf::String(std::string_view key) const {
  const std::vector<std::string_view> strings = Strings(key);
  if (strings.empty()) return std::nullopt;
  Require(strings.size() == 1, "key '{}' holds a list", key);
  return strings[0];
}

std::optional<double> Gguf::Number(std::string_view key) const {
  const std::vector<double> numbers = Numbers(key);
  if (numbers.empty()) return std::nullopt;
  // Some converters list a size once for each layer.
  RequireSupported(std::ranges::min(numbers) == std::ranges::max(numbers),
                   "key '{}' holds values that differ, which is not supported", key);
  return numbers[0];
}

std::optional<int64_t> Gguf::Integer(std::string_view key) const {
  const std::optional<double> number = Number(key);
  if (!number) return std::nullopt;
  Require(std::abs(*number) < 0x1p53 && *number == std::trunc(*number),
          "key '{}' is {}, where an integer is wanted", key, *number);
  return static_cast<int64_t>(*number);
}

}  // namespace circlet::llm
