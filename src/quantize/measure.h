#pragma once

// The runs that quantizing makes: to find ranges, and to compare a model with the float one.

#include <cstddef>
#include <optional>
#include <vector>

#include "base/function.h"
#include "circlet/dataset.h"
#include "circlet/session.h"
#include "quantize/quantizer.h"

namespace circlet {

// The float32 inputs and computed tensors of the main subgraph, which can be given a range.
std::vector<int> FloatActivations(const Graph& graph);

// Runs `graph` on every sample. The result is by tensor.
std::vector<Calibration> Calibrate(const Graph& graph, const Scheme& scheme, const Dataset& samples,
                                   const CompileOptions& options, FunctionRef<void()> on_run);

// The outputs of a model for some samples, as real numbers: by output, and the samples end to end.
using OutputValues = std::vector<std::vector<float>>;

// Float samples are quantized for an integer input.
OutputValues RunSamples(const Model& model, const Dataset& samples, const CompileOptions& options,
                        FunctionRef<void()> on_run);

// As OutputError defines it. Infinite if the sizes differ, or the values that are not finite.
double RelativeError(const std::vector<float>& values, const std::vector<float>& exact);

// At most `count` of the samples, evenly spread.
Dataset SomeOf(const Dataset& samples, size_t count);

// One sample in the declared shapes: floats in [0, 1), and ones for the rest, which may be indices.
Dataset SeededSample(const Model& model);

}  // namespace circlet
