#include "formats/tflite/custom_options.h"

#include <flatbuffers/flexbuffers.h>

#include <cfloat>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "formats/tflite/node_def.h"

namespace circlet::tflite {
namespace {

// Verifying a FlexBuffer takes time in proportion to its size times the number of its vectors, as
// they may overlap. So a large one must be a few flat lists, like the signs of a Hadamard rotation.
constexpr size_t kSmallBytes = 4096;
constexpr size_t kSmallDepth = 4;
constexpr size_t kLargeBytes = 1 << 20;
constexpr size_t kLargeDepth = 2;
constexpr uint64_t kLargeKeys = 16;

// How many entries the root claims, before it is verified. `bytes` are more than kSmallBytes.
uint64_t RootSize(std::span<const uint8_t> bytes) {
  const auto number_before = [&](uint64_t end, uint64_t width) {
    uint64_t value = 0;
    Require(width <= sizeof(value) && width <= end && end <= bytes.size(),
            "its options are not a valid FlexBuffer");
    std::memcpy(&value, bytes.data() + end - width, width);
    return value;
  };
  const uint64_t end = bytes.size() - 2;  // The root's type and width follow it.
  const uint64_t start = end - bytes.back() - number_before(end, bytes.back());
  return number_before(start, uint64_t{1} << (bytes[end] & 3));
}

Attributes ReadWords(std::span<const std::byte> bytes,
                     std::initializer_list<std::string_view> names) {
  Attributes attributes;
  for (const std::string_view name : names) {
    int32_t word = 0;
    const size_t offset = attributes.size() * sizeof(word);
    if (offset + sizeof(word) <= bytes.size()) std::memcpy(&word, &bytes[offset], sizeof(word));
    attributes.push_back({.name = std::string(name), .ints = {word}});
  }
  int64_t& padding = attributes[0].ints[0];
  Require(padding == 1 || padding == 2, "padding {} is neither 1 (SAME) nor 2 (VALID)", padding);
  --padding;
  return attributes;
}

void AppendNumber(const flexbuffers::Reference& value, Attribute& attribute) {
  if (value.IsFloat()) {
    const double real = value.AsDouble();
    Require(!std::isfinite(real) || std::abs(real) <= FLT_MAX, "option {} is too large",
            attribute.name);
    attribute.floats.push_back(static_cast<float>(real));
  } else if (value.IsIntOrUint() || value.IsBool()) {
    attribute.ints.push_back(value.AsInt64());
  }
}

template <typename Vector>
void AppendNumbers(const Vector& vector, Attribute& attribute) {
  for (size_t i = 0; i < vector.size(); ++i) AppendNumber(vector[i], attribute);
}

// The copy is aligned, and ends any key that lacks its NUL, which the verifier lets through.
flexbuffers::Reference VerifiedRoot(std::span<const std::byte> bytes, std::vector<uint8_t>& copy) {
  RequireSupported(bytes.size() <= kLargeBytes, "its options take {} bytes; the limit is {}",
                   bytes.size(), kLargeBytes);
  copy.assign(bytes.size() + 1, 0);
  std::memcpy(copy.data(), bytes.data(), bytes.size());
  const bool small = bytes.size() <= kSmallBytes;
  RequireSupported(small || RootSize({copy.data(), bytes.size()}) <= kLargeKeys,
                   "options of over {} bytes may have at most {} keys", kSmallBytes, kLargeKeys);
  flexbuffers::Verifier verifier(copy.data(), bytes.size(), nullptr, true,
                                 small ? kSmallDepth : kLargeDepth);
  Require(verifier.VerifyBuffer(), "its options are not a valid FlexBuffer");
  return flexbuffers::GetRoot(copy.data(), bytes.size());
}

// TensorFlow's name for the operator, and then its NodeDef.
Attributes ReadFlexOptions(std::span<const std::byte> bytes) {
  std::vector<uint8_t> copy;
  const flexbuffers::Reference root = VerifiedRoot(bytes, copy);
  const flexbuffers::Reference node_def = root.AsVector()[1];
  Require(node_def.IsString(), "its options do not hold a NodeDef");
  return ReadNodeDef({node_def.AsString().c_str(), node_def.AsString().size()});
}

Attributes ReadMap(std::span<const std::byte> bytes) {
  std::vector<uint8_t> copy;
  const flexbuffers::Reference root = VerifiedRoot(bytes, copy);
  Require(root.IsMap(), "its options are not a FlexBuffer map");
  const flexbuffers::TypedVector keys = root.AsMap().Keys();
  const flexbuffers::Vector values = root.AsMap().Values();
  Attributes attributes;
  for (size_t i = 0; i < std::min(keys.size(), values.size()); ++i) {
    const flexbuffers::Reference value = values[i];
    Attribute attribute{keys[i].AsKey()};
    if (value.IsString()) {
      attribute.text = value.AsString().str();
    } else if (value.IsTypedVector()) {
      AppendNumbers(value.AsTypedVector(), attribute);
    } else if (value.IsFixedTypedVector()) {
      AppendNumbers(value.AsFixedTypedVector(), attribute);
    } else if (value.IsUntypedVector()) {
      AppendNumbers(value.AsVector(), attribute);
    } else {
      AppendNumber(value, attribute);
    }
    if (!value.IsNull()) attributes.push_back(std::move(attribute));
  }
  return attributes;
}

}  // namespace

Attributes ReadCustomOptions(std::string_view op, std::span<const std::byte> bytes) {
  if (op == "Convolution2DTransposeBias") {
    return ReadWords(bytes, {"padding", "stride_w", "stride_h", "fused_activation_function"});
  }
  if (op == "MaxPoolingWithArgmax2D" || op == "MaxUnpooling2D") {
    return ReadWords(bytes, {"padding", "stride_w", "stride_h", "filter_width", "filter_height",
                             "fused_activation_function"});
  }
  if (bytes.empty()) return {};
  return op.starts_with("Flex") ? ReadFlexOptions(bytes) : ReadMap(bytes);
}

}  // namespace circlet::tflite
