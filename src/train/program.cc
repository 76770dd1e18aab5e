#include "train/program.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "ops/math/conversion.h"
#include "ops/nn/matmul.h"
#include "train/gradients/tape.h"
#include "train/objective.h"
#include "train/parameters.h"
#include "train/random.h"
#include "transform/tidy.h"
#include "transform/weighted.h"

namespace circlet {
namespace train {
namespace {

using enum DataType;

void CheckOptions(const TrainOptions& o) {
  const auto require = [](bool holds, std::string_view name, double value, std::string_view range) {
    RequireArgument(holds && std::isfinite(value), "{} is {}; expected {}", name, value, range);
  };
  require(o.learning_rate > 0, "the learning rate", o.learning_rate, "more than 0");
  require(o.momentum >= 0 && o.momentum < 1, "momentum", o.momentum, "0 to below 1");
  require(o.momentum == 0 || o.optimizer == Optimizer::kSgd, "momentum", o.momentum, "0 for Adam");
  require(o.weight_decay.value_or(0) >= 0, "weight decay", o.weight_decay.value_or(0), "0 or more");
  require(o.beta1 >= 0 && o.beta1 < 1, "beta1", o.beta1, "0 to below 1");
  require(o.beta2 >= 0 && o.beta2 < 1, "beta2", o.beta2, "0 to below 1");
  require(o.epsilon > 0, "epsilon", o.epsilon, "more than 0");
  require(o.batch_size > 0 && o.batch_size <= kMaxElements, "the batch size",
          static_cast<double>(o.batch_size), "1 or more");
  require(o.last_layers >= 0, "the number of last layers", o.last_layers, "0 or more");
  require(o.lora_rank >= 0, "LoRA's rank", o.lora_rank, "0 or more");
  require(o.lora_alpha.value_or(1) > 0, "LoRA's alpha", o.lora_alpha.value_or(1), "more than 0");
  require(o.classes == 0 || o.classes > 1, "the number of classes", o.classes, "2 or more");
  RequireArgument(!o.from_scratch || o.lora_rank == 0,
                  "LoRA keeps the weights, so it cannot start from scratch");
}

TensorInfo InfoOf(const Subgraph& model, TensorId id,
                  const std::vector<SignatureDef::Alias>& aliases, const TensorType& type) {
  const auto alias = std::ranges::find(aliases, id, &SignatureDef::Alias::tensor);
  TensorInfo info{id, alias == aliases.end() ? model.tensors[id].name : alias->name, type.dtype,
                  type.shape.ToVector(), type.shape.ToVector()};
  if (type.quantized()) {
    info.scales = type.quantization->scales;
    info.zero_points = type.quantization->zero_points;
  }
  RequireSupported(type.bytes() > 0, "'{}' is {}, which cannot be trained with", info.name, type);
  return info;
}

// Of the operators and their weights before training.
Digest IdentityOf(const Subgraph& flat) {
  std::vector<Digest> parts;
  for (const Node& node : flat.nodes) {
    const std::string_view op = node.op.name();
    parts.push_back(DigestOf(std::as_bytes(std::span(op))));
    for (const TensorId id : node.inputs) {
      if (id == kAbsent || flat.tensors[id].type.dtype == kInt32) continue;  // Sizes, mostly.
      if (flat.tensors[id].constant()) parts.push_back(DigestOf(flat.tensors[id].data));
    }
  }
  return DigestOf(std::as_bytes(std::span(parts)));
}

class ProgramMaker {
 public:
  ProgramMaker(const Graph& model, const TrainOptions& options)
      : options_(options), adapted_(Adapt(model, options)) {
    const Subgraph& main = adapted_.graph.subgraphs[0];
    RequireArgument(!main.inputs.empty(), "the model has no input");
    std::vector<Shape> shapes(options.input_shapes.begin(), options.input_shapes.end());
    RequireArgument(shapes.empty() || shapes.size() == main.inputs.size(),
                    "{} shapes are given; the model has {} inputs", shapes.size(),
                    main.inputs.size());
    for (size_t i = shapes.size(); i < main.inputs.size(); ++i) {
      shapes.push_back(main.tensors[main.inputs[i]].type.shape);
    }
    outputs_ = options.outputs;
    for (int i = 0; options.outputs.empty() && i < std::ssize(main.outputs); ++i)
      outputs_.push_back(i);
    flat_ = Flatten(adapted_.graph, shapes, outputs_);
    chosen_ = ChooseParameters(adapted_, flat_, options);
    RequireArgument(!chosen_.empty() || options.trainable_nodes,
                    "no float weights are chosen to train; a quantized model can be given LoRA "
                    "adapters or a new last layer");
  }

  TrainingProgram Make() && {
    Describe();
    program_.identity = IdentityOf(flat_.graph.subgraphs[0]);
    ChooseSamplesPerRun();
    SubgraphBuilder builder(program_.graph, 0);
    std::vector<TensorId> parameters;
    SeededRandom random(options_.seed, 1);
    for (const Weights& weights : chosen_)
      parameters.push_back(MakeInput(builder, weights, random));
    DecodeFrozenWeights(builder, parameters);
    AddGradients(builder, parameters);

    program_.moments = MomentCount(options_);
    SubgraphBuilder update(program_.graph);
    BuildUpdate(update, options_, static_cast<int64_t>(program_.parameter_floats));
    update.AddSignature("update");
    program_.model = std::move(adapted_.graph);
    return std::move(program_);
  }

 private:
  void Describe() {
    const Subgraph& main = adapted_.graph.subgraphs[0];
    const Subgraph& flat = flat_.graph.subgraphs[0];
    const std::vector<SignatureDef>& signatures = adapted_.graph.signatures;
    const SignatureDef names = signatures.empty() ? SignatureDef() : signatures[0];
    for (size_t i = 0; i < main.inputs.size(); ++i) {
      program_.inputs.push_back(
          InfoOf(main, main.inputs[i], names.inputs, flat.tensors[flat.inputs[i]].type));
    }
    for (size_t i = 0; i < outputs_.size(); ++i) {
      const TensorId id = main.outputs[outputs_[i]];
      TensorType type = flat.tensors[flat.outputs[i]].type;
      const TensorInfo& output =
          program_.outputs.emplace_back(InfoOf(main, id, names.outputs, type));
      RequireSupported(type.dtype == kFloat32, "output '{}' is {}; a loss needs float32",
                       output.name, type);
      if (options_.loss == Loss::kSparseCrossEntropy) {
        type = {kInt32, type.rank() < 2 ? Shape{1} : type.shape.Without(type.rank() - 1)};
      }
      program_.targets.push_back(InfoOf(main, id, names.outputs, type));
    }
    program_.has_state = std::ranges::any_of(flat.nodes, [&](const Node& node) {
      return std::ranges::any_of(
          node.inputs, [&](TensorId id) { return id != kAbsent && flat.tensors[id].is_variable; });
    });
  }

  // Each run reads and packs all the weights, so it takes enough samples to outweigh them.
  void ChooseSamplesPerRun() {
    constexpr size_t kLeastActivationBytes = size_t{4} << 20;
    constexpr size_t kMostActivationBytes = size_t{128} << 20;
    constexpr size_t kActivationsPerWeight = 4;
    const Subgraph& flat = flat_.graph.subgraphs[0];
    size_t activations = 1;
    size_t weights = 0;
    for (const Node& node : flat.nodes) {
      for (const TensorId id : node.outputs) activations += flat.tensors[id].type.bytes();
    }
    for (const Tensor& tensor : flat.tensors) weights += tensor.data.size();
    const size_t budget =
        std::clamp(kActivationsPerWeight * weights, kLeastActivationBytes, kMostActivationBytes);
    const int64_t most = std::max<int64_t>(static_cast<int64_t>(budget / activations), 1);
    const int64_t runs = (options_.batch_size + most - 1) / most;
    const int64_t samples = (options_.batch_size + runs - 1) / runs;
    // A row of an output must not span samples.
    const bool has_rows = std::ranges::all_of(
        program_.outputs, [](const TensorInfo& output) { return output.shape.size() > 1; });
    std::optional<Graph> batched = has_rows ? Rebatch(flat_.graph, samples) : std::nullopt;
    program_.samples_per_run = batched ? samples : 1;
    program_.graph = batched ? *std::move(batched) : flat_.graph;
  }

  TensorId MakeInput(SubgraphBuilder& builder, const Weights& weights, SeededRandom& random) {
    constexpr size_t kLineFloats = kAlignment / sizeof(float);
    const TensorRef origin = flat_.origins.at(weights.tensor);
    Tensor& tensor = builder.tensor(weights.tensor);
    std::span<const std::byte> initial = std::exchange(tensor.data, {});
    if (options_.from_scratch) {
      std::vector<float> values = random.Uniform(tensor.type.elements(), weights.spread);
      for (float& value : values) value += weights.center;
      initial = program_.graph.Keep(AlignedBytes::CopyOf(std::as_bytes(std::span(values))));
    }
    program_.parameters.push_back(
        {origin.subgraph, origin.tensor, program_.parameter_floats, initial});
    program_.parameter_floats +=
        (tensor.type.elements() + kLineFloats - 1) / kLineFloats * kLineFloats;
    return builder.subgraph().inputs.emplace_back(weights.tensor);
  }

  // Rows [first, first + count) of a quantized matrix, as an input.
  Var FrozenRows(SubgraphBuilder& builder, const Tensor& matrix, int64_t first, int64_t count) {
    TensorType type = matrix.type;
    const int64_t rows = type.shape[0];
    const int64_t depth = type.shape[1];
    type.shape = {count, depth};
    if (type.per_channel()) {
      Quantization part = *type.quantization;
      const int64_t per_row = std::ssize(part.scales) / rows;
      const auto cut = [&](auto& list) {
        list = {list.begin() + first * per_row, list.begin() + (first + count) * per_row};
      };
      cut(part.scales);
      cut(part.zero_points);
      type.quantization = std::make_shared<const Quantization>(std::move(part));
    }
    program_.frozen.push_back(
        matrix.data.subspan(ByteSize(type.dtype, first * depth), type.bytes()));
    return {&builder, builder.Input(matrix.name, type)};
  }

  // A product that gradients pass through decodes its weights as it runs, a band of rows at a time.
  // It is then exact, like its gradient.
  void DecodeFrozenWeights(SubgraphBuilder& builder, const std::vector<TensorId>& parameters) {
    constexpr int64_t kBandValues = 1 << 20;
    const Tape tape(builder, parameters);
    const std::vector<int> producers = Producers(builder.subgraph());
    const std::vector<Node> nodes = std::exchange(builder.subgraph().nodes, {});
    for (const Node& node : nodes) {
      builder.subgraph().nodes.push_back(node);
      if (!node.op.Is<FullyConnected>() || !WeightedLayerOf(builder.subgraph(), node)) continue;
      const Var x = {&builder, node.inputs[0]};
      TensorId stored = node.inputs[1];
      if (producers[stored] >= 0 && nodes[producers[stored]].op.Is<Dequantize>()) {
        stored = nodes[producers[stored]].inputs[0];
      }
      const Tensor matrix = builder.tensor(stored);
      if (!tape.Varies(x) || x.dtype() != kFloat32 || !matrix.constant() ||
          !matrix.type.quantized() || matrix.type.quantization->axis != 0) {
        continue;
      }
      builder.subgraph().nodes.pop_back();
      const int64_t rows = matrix.type.shape[0];
      // A multiple of 16 rows starts on a byte, and fills vectors.
      const int64_t band = std::max<int64_t>(kBandValues / matrix.type.shape[1] / 16, 1) * 16;
      const Var bias = {&builder, InputAt(node, 2)};
      Vars pieces;
      for (int64_t first = 0; first < rows; first += band) {
        const int64_t count = std::min(band, rows - first);
        const Var decoded = Apply(Dequantize{}, {FrozenRows(builder, matrix, first, count)});
        pieces.push_back(Apply(
            node.op, {x, decoded, bias ? Sliced(Reshaped(bias, {rows}), 0, first, count) : bias}));
      }
      Joined(pieces, -1);
      builder.subgraph().nodes.back().outputs = node.outputs;
    }
  }

  void AddGradients(SubgraphBuilder& builder, const std::vector<TensorId>& parameters) {
    Tape tape(builder, parameters);
    const std::vector<int> producers = Producers(builder.subgraph());
    std::vector<LossTerm> terms;
    for (const TensorId output : std::exchange(builder.subgraph().outputs, {})) {
      terms.push_back(AddLoss({&builder, output}, options_.loss, producers));
      builder.Output(output);
      builder.Output(terms.back().loss.id);
    }
    SubgraphBuilder evaluate(program_.graph);
    evaluate.subgraph() = builder.subgraph();
    evaluate.AddSignature("evaluate");

    for (const TensorId id : parameters) {
      tape.Add({&builder, id}, {&builder, builder.Input("sum of gradients", builder.TypeOf(id))});
    }
    for (const LossTerm& term : terms) tape.Add(term.source, term.gradient);
    tape.Run();
    for (const TensorId id : parameters) builder.Output(tape.GradientOf({&builder, id}).id);
    builder.AddSignature("gradients");
  }

  const TrainOptions& options_;
  AdaptedModel adapted_;
  std::vector<int> outputs_;
  FlatModel flat_;
  std::vector<Weights> chosen_;
  TrainingProgram program_;
};

}  // namespace
}  // namespace train

TrainingProgram MakeTrainingProgram(const Graph& model, const TrainOptions& options) {
  train::CheckOptions(options);
  return train::ProgramMaker(model, options).Make();
}

Graph WithWeights(const TrainingProgram& program, std::span<const float> parameters) {
  Graph graph = program.model;
  const std::span<const std::byte> all =
      graph.Keep(AlignedBytes::CopyOf(std::as_bytes(parameters)));
  for (const TrainingProgram::Weights& weights : program.parameters) {
    graph.subgraphs[weights.subgraph].tensors[weights.tensor].data =
        all.subspan(weights.offset * sizeof(float), weights.initial.size());
  }
  Prune(graph);
  return graph;
}

}  // namespace circlet
