#include "formats/tflite/node_def.h"

#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <utility>

#include "base/error.h"

namespace circlet::tflite {
namespace {

using protozero::pbf_reader;
using protozero::tag_and_type;
using enum protozero::pbf_wire_type;

// The field numbers of NodeDef, of a map's entry, and of both AttrValue and its ListValue.
constexpr uint32_t kAttr = 5;
constexpr uint32_t kKey = 1, kValue = 2;
constexpr uint32_t kList = 1, kText = 2, kInt = 3, kFloat = 4, kBool = 5, kType = 6;

int64_t TypeOf(int64_t code) {
  using enum DataType;
  // By TensorFlow's code for them.
  constexpr DataType kTypes[] = {kOpaque,     kFloat32, kFloat64,   kInt32,  kUint8,  kInt16,
                                 kInt8,       kString,  kComplex64, kInt64,  kBool,   kOpaque,
                                 kOpaque,     kOpaque,  kBFloat16,  kOpaque, kOpaque, kUint16,
                                 kComplex128, kFloat16, kResource,  kOpaque, kUint32, kUint64};
  return static_cast<int64_t>(code >= 0 && code < std::ssize(kTypes) ? kTypes[code] : kOpaque);
}

void ReadValues(pbf_reader message, bool in_list, Attribute& attribute) {
  const auto append = [&](int64_t value) {
    attribute.ints.push_back(message.tag() == kType ? TypeOf(value) : value);
  };
  while (message.next()) {
    switch (message.tag_and_type()) {
      case tag_and_type(kInt, varint):
      case tag_and_type(kBool, varint):
      case tag_and_type(kType, varint):
        append(message.get_int64());
        break;
      case tag_and_type(kInt, length_delimited):
      case tag_and_type(kBool, length_delimited):
      case tag_and_type(kType, length_delimited):
        for (const int64_t value : message.get_packed_int64()) append(value);
        break;
      case tag_and_type(kFloat, fixed32):
        attribute.floats.push_back(message.get_float());
        break;
      case tag_and_type(kFloat, length_delimited):
        for (const float value : message.get_packed_float()) attribute.floats.push_back(value);
        break;
      case tag_and_type(kList, length_delimited):
        Require(!in_list, "attribute {} is a list of lists", attribute.name);
        ReadValues(message.get_message(), true, attribute);
        break;
      case tag_and_type(kText, length_delimited):
      default:
        Require(message.wire_type() == length_delimited, "attribute {} is of an unknown kind",
                attribute.name);
        attribute.text += message.get_string();
    }
  }
}

Attribute ReadEntry(pbf_reader entry) {
  Attribute attribute;
  while (entry.next()) {
    if (entry.tag_and_type() == tag_and_type(kKey, length_delimited)) {
      attribute.name = entry.get_string();
    } else if (entry.tag_and_type() == tag_and_type(kValue, length_delimited)) {
      ReadValues(entry.get_message(), false, attribute);
    } else {
      entry.skip();
    }
  }
  return attribute;
}

}  // namespace

Attributes ReadNodeDef(std::string_view bytes) {
  Attributes attributes;
  try {
    for (pbf_reader node(bytes.data(), bytes.size()); node.next(kAttr, length_delimited);) {
      Attribute attribute = ReadEntry(node.get_message());
      if (!attribute.name.starts_with('_')) attributes.push_back(std::move(attribute));
    }
  } catch (const protozero::exception& error) {
    Fail(ErrorCode::kInvalidModel, "its options are not a valid NodeDef: {}", error.what());
  }
  return attributes;
}

}  // namespace circlet::tflite
