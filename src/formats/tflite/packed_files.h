#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace circlet::tflite {

// A model's labels and vocabularies are a zip archive at the end of its file. If `source` has one,
// this appends it to `file`, with its offsets moved to match.
void AppendPackedFiles(std::span<const std::byte> source, std::string& file);

}  // namespace circlet::tflite
