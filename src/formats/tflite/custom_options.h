#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "graph/attributes.h"

namespace circlet::tflite {

// The options of a custom operator that is built in: a FlexBuffer map, or MediaPipe's int32 words.
Attributes ReadCustomOptions(std::string_view op, std::span<const std::byte> bytes);

}  // namespace circlet::tflite
