#pragma once

// Makes a float model smaller and faster, and measures what that costs. See docs/quantizing.md.

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "circlet/dataset.h"
#include "circlet/model.h"
#include "circlet/options.h"

namespace circlet {

enum class Recipe {
  kInt8,      // 8-bit weights and activations. Needs samples.
  kInt16x8,   // 8-bit weights and 16-bit activations. Needs samples.
  kDynamic8,  // 8-bit weights. Kernels quantize their float inputs as they run.
  kDynamic4,  // The same with 4-bit weights.
  kFloat16,   // 16-bit float weights.
};

// From "int8", "int16x8", "dynamic8", "dynamic4" or "float16".
Recipe RecipeNamed(std::string_view name);

struct QuantizeOptions {
  Recipe recipe = Recipe::kInt8;
  // The layers that lose most are kept wider until no output's error is above this.
  std::optional<double> max_error;
  // With kInt8 and kInt16x8: float inputs and outputs become integers too.
  bool integer_io = false;
  // For the runs that calibrate and measure.
  CompileOptions compile;
  // Called after each such run, with the number made so far. It may throw, to stop.
  std::function<void(size_t runs)> on_run;
};

// An error is the root mean square of the difference from the float model, as a share of the root
// mean square of the float model's values.
struct OutputError {
  std::string name;
  double error = 0;
};

struct LayerLoss {
  int subgraph = 0;
  int node = 0;  // In the float model.
  std::string name;
  std::string op;
  // The rounding error that the recipe gives its weights and activations, as a share of their size.
  double loss = 0;
  std::string precision;  // What it ended in: a recipe's name, or "float32".
  bool widened = false;   // For max_error.
};

struct QuantizedModel {
  Model model;
  // Empty if there were no samples, and the model refuses seeded inputs.
  std::vector<OutputError> outputs;
  std::vector<LayerLoss> layers;  // The largest loss first.
  size_t samples_measured = 0;    // 0 if the errors are for seeded inputs.
};

// The samples are inputs of the main subgraph, and may differ in shape.
QuantizedModel QuantizeModel(const Model& model, const QuantizeOptions& options,
                             const Dataset& samples = {});

}  // namespace circlet
