#include "graph/tensor_file.h"

#include <cstdint>
#include <cstring>
#include <deque>
#include <string_view>

#include "base/digest.h"
#include "base/error.h"
#include "base/output_files.h"
#include "base/text.h"

namespace circlet {
namespace {

constexpr std::string_view kMark = "circlet tensors\n";
constexpr uint64_t kVersion = 1;

// Parts are hashed one by one, so that the values need not be copied together first.
Digest DigestOfParts(const std::vector<std::string_view>& parts) {
  std::vector<Digest> digests;
  digests.reserve(parts.size());
  for (const std::string_view part : parts) {
    digests.push_back(DigestOf(std::as_bytes(std::span(part))));
  }
  return DigestOf(std::as_bytes(std::span(digests)));
}

template <typename T>
std::string_view TextOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(T)};
}

}  // namespace

void WriteTensorFile(const std::string& path, std::span<const NamedTensor> tensors) {
  std::vector<std::string_view> parts = {kMark};
  std::deque<uint64_t> numbers;
  const auto add = [&](uint64_t number) { parts.push_back(TextOf(numbers.emplace_back(number))); };
  add(kVersion);
  add(tensors.size());
  for (const NamedTensor& tensor : tensors) {
    add(static_cast<uint64_t>(tensor.type.dtype));
    add(tensor.type.rank());
    for (const int64_t size : tensor.type.shape.dims()) add(size);
    add(tensor.name.size());
    parts.emplace_back(tensor.name);
    parts.push_back(AsText(tensor.bytes));
  }
  const Digest digest = DigestOfParts(parts);
  parts.push_back(TextOf(digest));
  OutputFiles files;
  files.Add(path, parts);
  files.Commit();
}

std::vector<NamedTensor> ParseTensorFile(std::span<const std::byte> file) {
  std::string_view rest = AsText(file);
  RequireArgument(rest.starts_with(kMark), "it is not a checkpoint that circlet wrote");
  std::vector<std::string_view> parts;
  const auto take = [&](uint64_t size) {
    RequireArgument(size <= rest.size(), "the checkpoint is truncated");
    parts.push_back(rest.substr(0, size));
    rest.remove_prefix(size);
    return parts.back();
  };
  const auto number = [&](uint64_t highest) {
    uint64_t value = 0;
    std::memcpy(&value, take(sizeof(value)).data(), sizeof(value));
    RequireArgument(value <= highest, "the checkpoint is damaged");
    return value;
  };
  take(kMark.size());
  const uint64_t version = number(UINT64_MAX);
  RequireSupported(version == kVersion, "the checkpoint has version {}; expected {}", version,
                   kVersion);
  std::vector<NamedTensor> tensors;
  for (uint64_t count = number(UINT64_MAX); count > 0; --count) {
    const auto dtype = static_cast<DataType>(number(kDataTypeCount - 1));
    RequireArgument(kPlainTypes.Contains(dtype), "the checkpoint is damaged");
    std::vector<int64_t> dims(number(kMaxRank));
    for (int64_t& size : dims) size = static_cast<int64_t>(number(kMaxElements));
    const TensorType type = {dtype, dims};
    const std::string name(take(number(UINT64_MAX)));
    const std::string_view values = take(type.bytes());
    tensors.push_back({name, type, std::as_bytes(std::span(values))});
  }
  RequireArgument(rest == TextOf(DigestOfParts(parts)), "the checkpoint is truncated or damaged");
  return tensors;
}

}  // namespace circlet
