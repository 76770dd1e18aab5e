#pragma once

#include <flatbuffers/flatbuffers.h>

#include <cstdint>
#include <vector>

#include "graph/graph.h"

namespace circlet::tflite {

// A member of one of the two unions of options.fbs. Its kind is 0 for an operator without options.
struct WrittenOptions {
  bool in_second_union = false;
  uint8_t kind = 0;
  flatbuffers::uoffset_t table = 0;
};

WrittenOptions WriteBuiltinOptions(flatbuffers::FlatBufferBuilder& builder,
                                   const Subgraph& subgraph, const Node& node);

// Those that the file gave the node, or else its attributes as a FlexBuffer map.
std::vector<uint8_t> EncodeCustomOptions(const Node& node);

}  // namespace circlet::tflite
