#pragma once

#include "formats/tflite/source.h"
#include "graph/graph.h"

namespace circlet::tflite {

// Appends the node. An operator that we lack, or whose options we cannot honour, is an UnknownOp.
void ReadNode(Source& source, const schema::Operator& stored, Subgraph& subgraph);

}  // namespace circlet::tflite
