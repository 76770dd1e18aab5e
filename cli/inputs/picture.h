#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "arguments.h"
#include "circlet/tensor.h"
#include "formats/npy.h"

namespace circlet::cli {

// The picture upright, stretched to the input's size and converted to its type. Without `shape`,
// that size is the declared one, or the picture's own where the model leaves it open.
Array ReadPicture(std::span<const std::byte> file, const TensorInfo& input,
                  const std::optional<Shape>& shape, const Normalization& normalization);

}  // namespace circlet::cli
