#pragma once

// An operator lists its attributes once, in `void Fields(FieldList& field)`. That list serves the
// readers, which set them by the schema's names, and the plug-ins, which read them by name.

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "circlet/data_type.h"

namespace circlet {

// A scalar is a list of one. Booleans and enums are integers.
struct Attribute {
  std::string name;
  std::vector<int64_t> ints = {};
  std::vector<float> floats = {};
  std::string text = {};  // Also raw bytes.
};

using Attributes = std::vector<Attribute>;

const Attribute* FindAttribute(const Attributes& attributes, std::string_view name);

class FieldList {
 public:
  // Sets each listed field that `source` names, and appends every listed field to `sink`.
  FieldList(const Attributes& source, Attributes& sink) : source_(source), sink_(sink) {}

  void operator()(std::string_view name, bool& value);
  void operator()(std::string_view name, int32_t& value);
  void operator()(std::string_view name, int64_t& value);
  void operator()(std::string_view name, float& value);
  void operator()(std::string_view name, DataType& value);
  void operator()(std::string_view name, std::string& value);
  void operator()(std::string_view name, std::vector<int64_t>& value);
  void operator()(std::string_view name, std::vector<float>& value);

  // An enum counts up from 0 and repeats its highest value as kLast. Others are refused.
  template <typename Enum>
  requires std::is_enum_v<Enum>
  void operator()(std::string_view name, Enum& value) {
    value = static_cast<Enum>(
        Integer(name, static_cast<int64_t>(value), 0, static_cast<int64_t>(Enum::kLast)));
  }

  // An option that has no bearing on the result.
  void Ignore(std::string_view name);

 private:
  int64_t Integer(std::string_view name, int64_t value, int64_t lowest, int64_t highest);

  const Attributes& source_;
  Attributes& sink_;
};

}  // namespace circlet
