#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "circlet/tensor.h"
#include "formats/npy.h"

namespace circlet::cli {

// A file of the input's bytes and nothing else, or of whole steps of them for a `sequence`. Text
// and other known formats are refused even if their size fits. `extension` is in lower case.
Array ReadRaw(std::span<const std::byte> file, const std::string& extension,
              const TensorInfo& input, Shape shape, bool sequence);

}  // namespace circlet::cli
