#pragma once

#include <span>
#include <string_view>

namespace circlet::nnfw {

// ONE's name for a group of operators, as in the key OP_BACKEND_Conv2D.
struct OperatorClass {
  std::string_view name;
  std::string_view operators;  // With semicolons between them.
};

std::span<const OperatorClass> OperatorClasses();

}  // namespace circlet::nnfw
