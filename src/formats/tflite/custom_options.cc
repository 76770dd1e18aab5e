#include "formats/tflite/custom_options.h"

#include <flatbuffers/flexbuffers.h>

#include <cfloat>
#include <cmath>
#include <cstring>

#include "base/error.h"

namespace circlet::tflite {
namespace {

// Verifying a FlexBuffer takes quadratic time at worst. Real ones are a few hundred bytes.
constexpr size_t kMaxFlexBufferBytes = 4096;
constexpr size_t kMaxFlexBufferDepth = 4;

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

Attributes ReadMap(std::span<const std::byte> bytes) {
  if (bytes.empty()) return {};
  RequireSupported(bytes.size() <= kMaxFlexBufferBytes,
                   "its options take {} bytes; the limit is {}", bytes.size(), kMaxFlexBufferBytes);
  // The copy is aligned, and ends any key that lacks its NUL, which the verifier lets through.
  std::vector<uint8_t> copy(bytes.size() + 1);
  std::memcpy(copy.data(), bytes.data(), bytes.size());
  flexbuffers::Verifier verifier(copy.data(), bytes.size(), nullptr, true, kMaxFlexBufferDepth);
  Require(verifier.VerifyBuffer(), "its options are not a valid FlexBuffer");
  const flexbuffers::Reference root = flexbuffers::GetRoot(copy.data(), bytes.size());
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
  return ReadMap(bytes);
}

}  // namespace circlet::tflite
