#include "llm/files/json.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"

namespace circlet::llm {

Json Json::Parse(std::string_view text) {
  Json document;
  document.key_ = "the document";
  try {
    document.value_ = std::make_shared<nlohmann::json>(nlohmann::json::parse(Utf8Contents(text)));
  } catch (const nlohmann::json::exception& error) {
    const std::string_view cause = error.what();
    Fail(ErrorCode::kInvalidModel, "it is not JSON:{}", cause.substr(cause.find(']') + 1, 200));
  }
  return document;
}

Json::operator bool() const { return value_ != nullptr && !value_->is_null(); }
bool Json::is_string() const { return *this && value_->is_string(); }
bool Json::is_array() const { return *this && value_->is_array(); }
bool Json::is_object() const { return *this && value_->is_object(); }

Json Json::Child(const nlohmann::json* value, std::string_view key) const {
  Json child;
  child.value_ = {value_, value};
  child.key_ = key;
  return child;
}

void Json::Expect(bool holds, std::string_view kind) const {
  Require(static_cast<bool>(*this), "'{}' is missing", key_);
  Require(holds, "'{}' is not {}", key_, kind);
}

Json Json::operator[](std::string_view key) const {
  if (!*this) return Child(nullptr, key);
  Expect(is_object(), "an object");
  const auto member = value_->find(key);
  return Child(member == value_->end() ? nullptr : &*member, key);
}

const std::string& Json::String() const {
  Expect(is_string(), "a string");
  return value_->get_ref<const std::string&>();
}

std::string Json::String(std::string_view otherwise) const {
  return *this ? String() : std::string(otherwise);
}

int64_t Json::Integer() const {
  Expect(*this && value_->is_number_integer(), "an integer");
  return value_->get<int64_t>();
}

double Json::Number() const {
  Expect(*this && value_->is_number(), "a number");
  return value_->get<double>();
}

bool Json::Flag(bool otherwise) const {
  if (!*this) return otherwise;
  Expect(value_->is_boolean(), "true or false");
  return value_->get<bool>();
}

void Json::ForEachItem(FunctionRef<void(const Json&)> visit) const {
  if (!*this) return;
  Expect(is_array(), "a list");
  for (const nlohmann::json& item : *value_) visit(Child(&item, key_));
}

void Json::ForEachMember(FunctionRef<void(const std::string&, const Json&)> visit) const {
  if (!*this) return;
  Expect(is_object(), "an object");
  for (const auto& [key, value] : value_->get_ref<const nlohmann::json::object_t&>()) {
    visit(key, Child(&value, key));
  }
}

}  // namespace circlet::llm
