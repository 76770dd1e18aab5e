#pragma once

#include <cstddef>
#include <span>

#include "graph/graph.h"

namespace circlet {

// Whether the file identifier is TFLite's or Circle's.
bool IsFlatBufferModel(std::span<const std::byte> bytes);

// A verified graph that points into `bytes`.
Graph ReadFlatBufferModel(std::span<const std::byte> bytes);

}  // namespace circlet
