#pragma once

#include <string>
#include <string_view>

#include "graph/graph.h"

namespace circlet {

enum class FileFormat { kTfLite, kCircle };

// Circle for a name that ends in ".circle" or ".circleplus", and otherwise TFLite.
FileFormat FormatOfPath(std::string_view path);

// The contents of a file that reads back as `graph`, with its signatures, metadata and packed
// files. Tensors keep their indices. Sparse tensors are written dense, without their DENSIFY nodes.
// Throws kUnsupported, naming the node or tensor, for what the format cannot hold.
std::string WriteFlatBufferModel(const Graph& graph, FileFormat format);

}  // namespace circlet
