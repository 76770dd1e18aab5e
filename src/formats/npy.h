#pragma once

// NumPy's .npy files.

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "circlet/data_type.h"
#include "graph/shape.h"

namespace circlet {

// Row-major and little-endian, whatever the file was. Strings have a string tensor's layout.
struct Array {
  DataType dtype = DataType::kFloat32;
  Shape shape;
  std::vector<std::byte> bytes;
};

bool IsNpy(std::span<const std::byte> file);

// Reads versions 1 to 3. Unicode strings become UTF-8.
Array ParseNpy(std::span<const std::byte> file);
Array LoadNpy(const std::string& path);  // Errors name the path.

// The contents of a file. Strings become byte strings, and 4-bit and 2-bit values take a byte each.
std::string EncodeNpy(DataType dtype, const Shape& shape, std::span<const std::byte> bytes);

}  // namespace circlet
