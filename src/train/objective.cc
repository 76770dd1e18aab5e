#include "train/objective.h"

#include <cmath>

#include "ops/math/binary.h"
#include "ops/math/normalization.h"
#include "ops/math/unary.h"
#include "ops/tensor/gather.h"
#include "ops/tensor/generate.h"
#include "ops/tensor/reshape.h"
#include "train/program.h"

namespace circlet {
namespace {

float WeightDecay(const TrainOptions& options) {
  return options.weight_decay.value_or(options.optimizer == Optimizer::kAdamW ? 0.01f : 0);
}

}  // namespace

// Adam's two bias corrections are folded into the rate and epsilon.
std::vector<float> UpdateFactors(const TrainOptions& options, int64_t step) {
  const double rate = options.learning_rate;
  if (options.optimizer == Optimizer::kSgd) return {options.learning_rate};
  const double second = std::sqrt(1 - std::pow(double{options.beta2}, step));
  return {static_cast<float>(rate * second / (1 - std::pow(double{options.beta1}, step))),
          static_cast<float>(options.epsilon * (options.keras_epsilon ? 1 : second)),
          static_cast<float>(1 - rate * WeightDecay(options))};
}

namespace train {
namespace {

using enum DataType;

// The input of the SOFTMAX that gives `output`, and its beta; or `output` and 1. A loss from the
// logits has a gradient even where a probability has rounded to 0.
std::pair<Var, float> LogitsOf(Var output, const std::vector<int>& producers) {
  for (Var x = output; producers[x.id] >= 0 && x.shape().back() == output.shape().back();) {
    const Node& node = x.builder->subgraph().nodes[producers[x.id]];
    x.id = node.inputs.empty() ? kAbsent : node.inputs[0];
    if (node.op.Is<Softmax>()) return {x, node.op.As<Softmax>()->beta};
    if (!node.op.Is<Reshape>() && !node.op.Is<Squeeze>() && !node.op.Is<ExpandDims>()) break;
  }
  return {output, 1.0f};
}

Var Total(Var rows) { return Reshaped(SumOver(rows, {0, 1}), Shape()); }

}  // namespace

LossTerm AddLoss(Var output, Loss kind, const std::vector<int>& producers) {
  SubgraphBuilder& builder = *output.builder;
  const int64_t classes = output.shape().back();
  const int64_t rows = output.shape().elements() / classes;
  const bool sparse = kind == Loss::kSparseCrossEntropy;
  const Var target = {&builder, builder.Input("target", {sparse ? kInt32 : kFloat32,
                                                         {rows, sparse ? 1 : classes}})};
  const Var weights = {&builder, builder.Input("row weights", {kFloat32, {rows, 1}})};
  if (kind == Loss::kMeanSquaredError) {
    const Var error = AsRows(output) - target;
    const Var weighted = error * weights;
    return {Total(weighted * error), output, weighted * 2};
  }
  RequireArgument(classes > 1, "output '{}' has one class; cross-entropy needs two or more",
                  builder.tensor(output.id).name);
  const auto [logits, beta] = LogitsOf(output, producers);
  const Var logs = Apply(LogSoftmax{}, {AsRows(logits) * beta});
  const Var probabilities = Apply(Exp{}, {logs});
  if (!sparse) {
    // A class whose target is 0 may have a logit of minus infinity.
    const Var terms = target * Apply(Maximum{}, {logs, logs.Float(-0x1p127f)});
    return {-Total(SumOver(terms, {1}) * weights), logits,
            (probabilities * SumOver(target, {1}) - target) * (weights * beta)};
  }
  // A skipped row has the weight 0, so any class will do for it.
  const Var labels = Apply(Maximum{}, {target, target.Int(0)}, kInt32);
  const Var picked = Apply(Gather{.axis = 1, .batch_dims = 1}, {logs, labels});
  const Var hot = Apply(OneHot{.axis = -1}, {Reshaped(labels, {rows}), labels.Int(classes),
                                             labels.Float(1), labels.Float(0)});
  return {-Total(Choose(weights > 0, picked * weights, 0)), logits,
          (probabilities - hot) * (weights * beta)};
}

int MomentCount(const TrainOptions& options) {
  return options.optimizer != Optimizer::kSgd ? 2 : options.momentum != 0 ? 1 : 0;
}

void BuildUpdate(SubgraphBuilder& builder, const TrainOptions& options, int64_t parameters) {
  const auto input = [&](const char* name, const Shape& shape) {
    return Var{&builder, builder.Input(name, {kFloat32, shape})};
  };
  Var w = input("parameters", {parameters});
  Vars moments;
  for (int i = 0; i < MomentCount(options); ++i) moments.push_back(input("moment", {parameters}));
  Var g = input("gradient", {parameters});
  const Var rate = input("rate", {});
  const bool decoupled = options.optimizer == Optimizer::kAdamW;
  if (!decoupled && WeightDecay(options) != 0) g = g + w * WeightDecay(options);
  if (options.optimizer == Optimizer::kSgd) {
    if (!moments.empty()) g = moments[0] = moments[0] * options.momentum + g;
    w = w - g * rate;
  } else {
    const Var epsilon = input("epsilon", {});
    const Var kept = input("share that decay leaves", {});
    moments[0] = moments[0] * options.beta1 + g * (1.0 - options.beta1);
    moments[1] = moments[1] * options.beta2 + g * g * (1.0 - options.beta2);
    w = (decoupled ? w * kept : w) - moments[0] * rate / (Apply(Sqrt{}, {moments[1]}) + epsilon);
  }
  builder.Output(w.id);
  for (const Var moment : moments) builder.Output(moment.id);
}

}  // namespace train
}  // namespace circlet
