#pragma once

// Reading protocol buffers that may hold anything. protozero only asserts a field's wire type, so
// these accessors check it.

#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace circlet::llm {

class ProtoField {
 public:
  explicit ProtoField(protozero::pbf_reader reader) : reader_(reader) {}

  uint32_t number() const { return reader_.tag(); }
  bool is_bytes() const { return reader_.wire_type() == Wire::length_delimited; }

  std::string_view Bytes() const {
    const protozero::data_view view = As(Wire::length_delimited).get_view();
    return {view.data(), view.size()};
  }
  int32_t Integer() const { return As(Wire::varint).get_int32(); }
  float Float() const { return As(Wire::fixed32).get_float(); }
  // A repeated field's values, whether or not they are packed.
  std::vector<int32_t> Integers() const {
    if (!is_bytes()) return {Integer()};
    std::vector<int32_t> values;
    for (const int32_t value : As(Wire::length_delimited).get_packed_int32())
      values.push_back(value);
    return values;
  }

 private:
  using Wire = protozero::pbf_wire_type;

  protozero::pbf_reader As(Wire wire) const {
    Require(reader_.wire_type() == wire, "protobuf field {} has the wrong type", number());
    return reader_;
  }

  protozero::pbf_reader reader_;
};

template <typename Visit>
void ForEachField(std::string_view message, const Visit& visit) {
  try {
    for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();
         reader.skip()) {
      visit(ProtoField(reader));
    }
  } catch (const protozero::exception& error) {
    Fail(ErrorCode::kInvalidModel, "it is not a valid protobuf: {}", error.what());
  }
}

}  // namespace circlet::llm
