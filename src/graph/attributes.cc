#include "graph/attributes.h"

#include "base/error.h"
#include "graph/tensor_type.h"

namespace circlet {

const Attribute* FindAttribute(const Attributes& attributes, std::string_view name) {
  for (const Attribute& attribute : attributes) {
    if (attribute.name == name) return &attribute;
  }
  return nullptr;
}

int64_t FieldList::Integer(std::string_view name, int64_t value, int64_t lowest, int64_t highest) {
  if (const Attribute* given = FindAttribute(source_, name)) {
    Require(given->ints.size() == 1, "option {} is not an integer", name);
    value = given->ints[0];
    RequireSupported(value >= lowest && value <= highest, "option {} = {} is not implemented", name,
                     value);
  }
  sink_.push_back({.name = std::string(name), .ints = {value}});
  return value;
}

void FieldList::operator()(std::string_view name, bool& value) {
  value = Integer(name, value, INT64_MIN, INT64_MAX) != 0;
}

void FieldList::operator()(std::string_view name, int32_t& value) {
  value = static_cast<int32_t>(Integer(name, value, INT32_MIN, INT32_MAX));
}

void FieldList::operator()(std::string_view name, int64_t& value) {
  value = Integer(name, value, INT64_MIN, INT64_MAX);
}

void FieldList::operator()(std::string_view name, DataType& value) {
  value = static_cast<DataType>(Integer(name, static_cast<int>(value), 0, kDataTypeCount - 1));
}

void FieldList::operator()(std::string_view name, float& value) {
  if (const Attribute* given = FindAttribute(source_, name)) {
    Require(given->floats.size() + given->ints.size() == 1, "option {} is not a number", name);
    value = given->floats.empty() ? static_cast<float>(given->ints[0]) : given->floats[0];
  }
  sink_.push_back({.name = std::string(name), .floats = {value}});
}

void FieldList::operator()(std::string_view name, std::string& value) {
  if (const Attribute* given = FindAttribute(source_, name)) value = given->text;
  sink_.push_back({.name = std::string(name), .text = value});
}

void FieldList::operator()(std::string_view name, std::vector<int64_t>& value) {
  if (const Attribute* given = FindAttribute(source_, name)) value = given->ints;
  sink_.push_back({.name = std::string(name), .ints = value});
}

void FieldList::operator()(std::string_view name, std::vector<float>& value) {
  if (const Attribute* given = FindAttribute(source_, name)) value = given->floats;
  sink_.push_back({.name = std::string(name), .floats = value});
}

void FieldList::Ignore(std::string_view name) { sink_.push_back({.name = std::string(name)}); }

}  // namespace circlet
