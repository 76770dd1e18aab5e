#include "circlet/quantize.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "api/cpp/boundary.h"
#include "api/cpp/internals.h"
#include "compiler/passes/passes.h"
#include "quantize/measure.h"
#include "transform/tidy.h"

namespace circlet {
namespace {

using enum DataType;

constexpr std::string_view kRecipeNames[] = {"int8", "int16x8", "dynamic8", "dynamic4", "float16"};

// Enough to give an error to two digits. A promise of max_error is checked on more.
constexpr size_t kSamplesReported = 32;
constexpr size_t kSamplesPromised = 256;

Scheme SchemeOf(const QuantizeOptions& options) {
  switch (options.recipe) {
    case Recipe::kInt8:
      return {.integer_io = options.integer_io};
    case Recipe::kInt16x8:
      return {.activations = kInt16, .integer_io = options.integer_io};
    case Recipe::kDynamic8:
      return {Width::kIntegerWeights};
    case Recipe::kDynamic4:
      return {Width::kNibbleWeights};
    case Recipe::kFloat16:
      return {Width::kHalfWeights};
  }
  Fail(ErrorCode::kInvalidArgument, "there is no recipe {}", static_cast<int>(options.recipe));
}

std::string NameOf(Width width, Recipe recipe) {
  if (width == Width::kFloat) return "float32";
  if (width == Width::kIntegerWeights) recipe = Recipe::kDynamic8;
  return std::string(kRecipeNames[static_cast<int>(recipe)]);
}

// One node going to its next width.
struct Widening {
  int subgraph;
  size_t position;
  Width width;
  double loss;  // That it had before.
};

// Every step from the narrowest widths to float. All nodes leave their narrowest width before any
// leaves its second, which is nearly as fast.
std::vector<Widening> WideningOrder(Quantizer& quantizer, Widths widths) {
  std::vector<Widening> order;
  for (size_t first = 0;; first = order.size()) {
    const bool is_first_round = first == 0;
    for (int index = 0; index < std::ssize(widths); ++index) {
      for (size_t position = 0; position < widths[index].size(); ++position) {
        Width& width = widths[index][position];
        if (width == Width::kFloat || (is_first_round && width != quantizer.scheme().width))
          continue;
        const Node& node = quantizer.graph().subgraphs[index].nodes[position];
        const double loss = quantizer.Loss(index, node, width);
        width = quantizer.Wider(index, node, width);
        order.push_back({index, position, width, loss});
      }
    }
    if (order.size() == first) return order;
    std::stable_sort(order.begin() + static_cast<ptrdiff_t>(first), order.end(),
                     [](const Widening& a, const Widening& b) { return a.loss > b.loss; });
  }
}

class Job {
 public:
  Job(const Model& model, const QuantizeOptions& options, const Dataset& samples)
      : options_(options), quantizer_(MakeQuantizer(model, samples)) {
    narrowest_ = quantizer_.Narrowest();
    quantizer_.DropIslands(narrowest_);
    measured_ = SomeOf(samples, options.max_error ? kSamplesPromised : kSamplesReported);
    seeded_ = samples.size == 0;
    if (seeded_) measured_ = SeededSample(model);
    try {
      exact_ = RunSamples(model, measured_, options.compile, [&] { CountRun(); });
    } catch (const Error& error) {
      // Weights can be quantized in a model that we cannot run.
      if (!seeded_ || options.max_error || error.code() == ErrorCode::kCancelled) throw;
      measured_ = {};
    }
  }

  QuantizedModel Run() {
    QuantizedModel best = Try(narrowest_);
    if (!options_.max_error || Fits(best)) return best;
    // The error falls as layers widen, nearly always, so halving finds how many must.
    const std::vector<Widening> order = WideningOrder(quantizer_, narrowest_);
    std::optional<QuantizedModel> fitting;
    for (size_t too_few = 0, enough = order.size(); !fitting || enough - too_few > 1;) {
      const size_t count = (too_few + enough + 1) / 2;
      Widths widths = narrowest_;
      for (size_t i = 0; i < count; ++i)
        widths[order[i].subgraph][order[i].position] = order[i].width;
      quantizer_.DropIslands(widths);
      QuantizedModel trial = Try(widths);
      if (Fits(trial)) {
        fitting = std::move(trial);
        enough = count;
      } else {
        RequireArgument(count < order.size(),
                        "the error is {:.3g} with every layer in float; "
                        "it cannot be kept within {}",
                        WorstOf(trial), *options_.max_error);
        too_few = count;
      }
    }
    return *std::move(fitting);
  }

 private:
  Quantizer MakeQuantizer(const Model& model, const Dataset& samples) {
    const Scheme scheme = SchemeOf(options_);
    const bool integer = scheme.width == Width::kInteger;
    RequireArgument(!integer || samples.size > 0, "the {} recipe needs samples to calibrate with",
                    NameOf(scheme.width, options_.recipe));
    RequireArgument(integer || !options_.integer_io,
                    "only int8 and int16x8 have integer inputs and outputs");
    RequireArgument(options_.max_error.value_or(0) >= 0,
                    "the largest error is {}; expected 0 or more", options_.max_error.value_or(0));
    Graph graph = Internals::GraphOf(model);
    if (integer) InlineCalls(graph);
    ExposeWeights(graph);
    Prune(graph);
    std::vector<Calibration> calibration;
    if (samples.size > 0 && scheme.width != Width::kHalfWeights) {
      calibration = Calibrate(graph, scheme, integer ? samples : SomeOf(samples, kSamplesReported),
                              options_.compile, [&] { CountRun(); });
    }
    return {std::move(graph), scheme, std::move(calibration)};
  }

  void CountRun() {
    if (options_.on_run) options_.on_run(++runs_);
  }

  static double WorstOf(const QuantizedModel& result) {
    double worst = 0;
    for (const OutputError& output : result.outputs) worst = std::max(worst, output.error);
    return worst;
  }

  bool Fits(const QuantizedModel& result) const { return WorstOf(result) <= *options_.max_error; }

  QuantizedModel Try(const Widths& widths) {
    QuantizedModel result{Internals::ModelOf(quantizer_.Rewrite(widths)),
                          {},
                          Layers(widths),
                          seeded_ ? 0 : measured_.size};
    if (measured_.size == 0) return result;
    const OutputValues values =
        RunSamples(result.model, measured_, options_.compile, [&] { CountRun(); });
    for (size_t i = 0; i < values.size(); ++i) {
      result.outputs.push_back(
          {result.model.outputs()[i].name, RelativeError(values[i], exact_[i])});
    }
    return result;
  }

  std::vector<LayerLoss> Layers(const Widths& widths) {
    std::vector<LayerLoss> layers;
    for (int index = 0; index < std::ssize(widths); ++index) {
      for (size_t position = 0; position < widths[index].size(); ++position) {
        const Width narrowest = narrowest_[index][position];
        if (narrowest == Width::kFloat) continue;
        const Node& node = quantizer_.graph().subgraphs[index].nodes[position];
        const Width width = widths[index][position];
        layers.push_back({index, node.index, node.name, std::string(node.op_name()),
                          quantizer_.Loss(index, node, narrowest), NameOf(width, options_.recipe),
                          width != narrowest});
      }
    }
    std::ranges::stable_sort(layers, std::greater(), &LayerLoss::loss);
    return layers;
  }

  const QuantizeOptions& options_;
  size_t runs_ = 0;
  Quantizer quantizer_;
  Widths narrowest_;
  Dataset measured_;
  bool seeded_ = false;
  OutputValues exact_;
};

}  // namespace

Recipe RecipeNamed(std::string_view name) {
  const auto* found = std::ranges::find(kRecipeNames, name);
  RequireArgument(found != std::end(kRecipeNames), "there is no recipe '{}'; expected one of {}",
                  name, Join(kRecipeNames));
  return static_cast<Recipe>(found - kRecipeNames);
}

QuantizedModel QuantizeModel(const Model& model, const QuantizeOptions& options,
                             const Dataset& samples) {
  return AtBoundary([&] { return Job(model, options, samples).Run(); });
}

}  // namespace circlet
