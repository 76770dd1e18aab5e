#pragma once

#include "formats/tflite/source.h"
#include "graph/attributes.h"

namespace circlet::tflite {

// The fields of the operator's option table, under their names in options.fbs.
Attributes ReadBuiltinOptions(Source& source, const schema::Operator& stored);

}  // namespace circlet::tflite
