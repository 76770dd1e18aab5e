#include "llm/files/safetensors.h"

#include <vector>

#include "base/text.h"
#include "llm/files/json.h"

namespace circlet::llm {
namespace {

constexpr uint64_t kMaxHeaderBytes = 16 << 20;  // Room for 100,000 tensors.

DataType TypeNamed(std::string_view name) {
  if (name == "F32") return DataType::kFloat32;
  if (name == "F16") return DataType::kFloat16;
  if (name == "BF16") return DataType::kBFloat16;
  Fail(ErrorCode::kUnsupported, "its type {:.100} is not supported, only F32, F16 and BF16", name);
}

std::vector<int64_t> Integers(const Json& list) {
  std::vector<int64_t> values;
  list.ForEachItem([&](const Json& item) { values.push_back(item.Integer()); });
  return values;
}

Weight ReadWeight(const Json& entry, Bytes data) {
  const TensorType type{TypeNamed(entry["dtype"].String()), Shape(Integers(entry["shape"]))};
  const std::vector<int64_t> range = Integers(entry["data_offsets"]);
  Require(range.size() == 2 && range[0] >= 0 && range[1] >= range[0],
          "its offsets are not a range");
  const auto size = static_cast<uint64_t>(range[1] - range[0]);
  Require(size == type.bytes(), "it has {} bytes, but {} needs {}", size, type, type.bytes());
  return {type, Slice(data, range[0], size)};
}

}  // namespace

Weights ReadSafetensors(Bytes file) {
  ByteReader reader(file);
  const auto header_bytes = reader.Read<uint64_t>();
  Require(header_bytes <= kMaxHeaderBytes,
          "it is not a safetensors file: its header claims {} bytes, and the limit is {}",
          header_bytes, kMaxHeaderBytes);
  const Json header = Json::Parse(AsText(reader.Take(header_bytes)));
  const Bytes data = reader.Take(reader.left());
  Weights weights;
  uint64_t total = 0;
  header.ForEachMember([&](const std::string& name, const Json& entry) {
    if (name == "__metadata__") return;
    try {
      total += (weights[name] = ReadWeight(entry, data)).bytes.size();
    } catch (...) {
      RethrowAt(Format("tensor '{:.100}'", name));
    }
    Require(total <= data.size(), "its tensors overlap");
  });
  return weights;
}

}  // namespace circlet::llm
