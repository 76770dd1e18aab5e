#pragma once

#include <string_view>

#include "graph/attributes.h"

namespace circlet::tflite {

// The attributes of a serialized TensorFlow NodeDef, which is what a Flex operator stores, under
// TensorFlow's names. A type is a DataType. Shapes, tensors, functions and lists of strings are
// given as their serialized bytes. Attributes that start with "_" are notes, and left out.
Attributes ReadNodeDef(std::string_view bytes);

}  // namespace circlet::tflite
