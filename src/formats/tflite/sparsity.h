#pragma once

#include "base/memory.h"
#include "formats/tflite/source.h"
#include "graph/tensor_type.h"

namespace circlet::tflite {

// The dense form of a tensor of which only `values` are stored.
AlignedBytes Densify(Source& source, const schema::SparsityParameters& sparsity,
                     const TensorType& type, Bytes values);

}  // namespace circlet::tflite
