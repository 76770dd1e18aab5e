#pragma once

// NumPy's .npz files: a zip archive of .npy files.

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "formats/npy.h"

namespace circlet {

// The array with the first of `names` that the archive has. Failing that, if it holds `count`
// arrays that were saved without names, or `count` is 1 and it holds one, that at `position`.
Array ParseNpz(std::span<const std::byte> file, const std::vector<std::string>& names,
               size_t position, size_t count);

}  // namespace circlet
