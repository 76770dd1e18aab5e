#pragma once

#include <cstdint>
#include <span>

#include "litert/c/litert_layout.h"

namespace circlet::litert_c {

LiteRtLayout LayoutOf(std::span<const int64_t> shape);
std::span<const int32_t> DimsOf(const LiteRtLayout& layout);  // Throws if its rank is too high.

}  // namespace circlet::litert_c
