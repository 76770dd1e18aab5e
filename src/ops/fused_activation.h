#pragma once

#include "ops/fixed_point.h"

namespace circlet {

// The schema's ActivationFunctionType.
enum class Activation { kNone, kRelu, kReluN1To1, kRelu6, kTanh, kSignBit, kLast = kSignBit };

// Throws for TANH and SIGN_BIT, which TFLite silently skips wherever it only clamps.
void RequireClamp(Activation activation);

// The interval that a clamping activation keeps. Infinite for kNone.
Range<float> FloatRange(Activation activation);

// The same in the steps of a quantized output, within its type's range.
Range<int32_t> QuantizedRange(Activation activation, const TensorType& output);

}  // namespace circlet
