#pragma once

// Reading JSON that may hold anything. An error names the key. Only json.cc compiles the parser.

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "base/function.h"

namespace circlet::llm {

// A value in a document, which it keeps alive. A missing member reads as null.
class Json {
 public:
  Json() = default;
  static Json Parse(std::string_view text);

  explicit operator bool() const;  // Whether it is not null.
  bool is_string() const;
  bool is_array() const;
  bool is_object() const;

  Json operator[](std::string_view key) const;
  Json Or(const Json& other) const { return *this ? *this : other; }

  const std::string& String() const;
  int64_t Integer() const;
  double Number() const;
  // These give their argument for null.
  std::string String(std::string_view otherwise) const;
  int64_t Integer(int64_t otherwise) const { return *this ? Integer() : otherwise; }
  double Number(double otherwise) const { return *this ? Number() : otherwise; }
  bool Flag(bool otherwise) const;

  // Null has no items and no members.
  void ForEachItem(FunctionRef<void(const Json&)> visit) const;
  void ForEachMember(FunctionRef<void(const std::string&, const Json&)> visit) const;

 private:
  Json Child(const nlohmann::json* value, std::string_view key) const;
  void Expect(bool holds, std::string_view kind) const;

  std::shared_ptr<const nlohmann::json> value_;
  std::string key_;
};

}  // namespace circlet::llm
