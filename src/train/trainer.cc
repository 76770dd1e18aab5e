#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

#include "api/cpp/boundary.h"
#include "api/cpp/internals.h"
#include "base/mapped_file.h"
#include "circlet/train.h"
#include "graph/tensor_file.h"
#include "train/program.h"

namespace circlet {
namespace {

using enum DataType;

size_t BytesOf(const TensorInfo& info) { return ByteSize(info.type, Shape(info.shape).elements()); }

// On the bits, which lets the loop use vectors.
bool AllFinite(std::span<const float> values) {
  constexpr int32_t kExponent = 0x7f800000;
  int32_t overflow = 0;
  for (const float value : values)
    overflow |= (std::bit_cast<int32_t>(value) & kExponent) == kExponent;
  return overflow == 0;
}

template <typename Enum, size_t kCount>
Enum Named(std::string_view name, const std::string_view (&names)[kCount], std::string_view kind) {
  const auto* found = std::ranges::find(names, name);
  RequireArgument(found != std::end(names), "there is no {} '{}'; expected one of {}", kind, name,
                  Join(names));
  return static_cast<Enum>(found - names);
}

constexpr std::string_view kLossNames[] = {"mse", "cross-entropy", "sparse-cross-entropy"};
constexpr std::string_view kOptimizerNames[] = {"sgd", "adam", "adamw"};

}  // namespace

Loss LossNamed(std::string_view name) { return Named<Loss>(name, kLossNames, "loss"); }

Optimizer OptimizerNamed(std::string_view name) {
  return Named<Optimizer>(name, kOptimizerNames, "optimizer");
}

struct Trainer::Impl {
  Impl(const Model& model, const TrainOptions& given)
      : options(given),
        program(MakeTrainingProgram(Internals::GraphOf(model), given)),
        session(CompiledModel(Internals::ModelOf(program.graph), given.compile)),
        state(program.parameter_floats * (2 + program.moments)),
        losses(program.outputs.size()) {
    for (const TrainingProgram::Weights& weights : program.parameters) AddParameter(weights);
    // The file's pages were read to know the model and to copy the parameters.
    for (const auto& file : program.model.mapped_files) file->Release(file->bytes());
    for (const char* signature : {"evaluate", "gradients"}) {
      session.SelectSignature(signature);
      size_t input = program.inputs.size();
      for (const Parameter& parameter : parameters) {
        session.BindInput(input++, std::as_bytes(parameter.values));
      }
      for (const std::span<const std::byte> weights : program.frozen)
        session.BindInput(input++, weights);
    }
    for (size_t i = 0; i < parameters.size(); ++i) {
      session.Tie(2 * losses.size() + i, TargetInput(losses.size()) + i,
                  std::as_writable_bytes(PartOf(gradient(), program.parameters[i])));
    }
    if (parameters.empty()) return;
    session.SelectSignature("update");
    for (int i = 0; i <= program.moments; ++i) session.Tie(i, i, std::as_writable_bytes(Vector(i)));
    session.BindInput(program.moments + 1, std::as_bytes(gradient()));
  }

  // The parameters, then each moment, then the gradient.
  std::span<float> Vector(int index) const {
    return {state.data() + index * program.parameter_floats, program.parameter_floats};
  }
  std::span<float> gradient() const { return Vector(program.moments + 1); }

  static std::span<float> PartOf(std::span<float> all, const TrainingProgram::Weights& weights) {
    return all.subspan(weights.offset, weights.initial.size() / sizeof(float));
  }

  void AddParameter(const TrainingProgram::Weights& weights) {
    const Tensor& tensor = program.model.subgraphs[weights.subgraph].tensors[weights.tensor];
    Parameter& parameter = parameters.emplace_back(Parameter{tensor.name,
                                                             weights.subgraph,
                                                             weights.tensor,
                                                             tensor.type.shape.ToVector(),
                                                             PartOf(Vector(0), weights),
                                                             PartOf(gradient(), weights),
                                                             {}});
    for (int i = 1; i <= program.moments; ++i)
      parameter.moments.push_back(PartOf(Vector(i), weights));
    std::memcpy(parameter.values.data(), weights.initial.data(), weights.initial.size());
  }

  // The weights of its rows are the next input.
  size_t TargetInput(size_t output) const {
    return program.inputs.size() + parameters.size() + program.frozen.size() + 2 * output;
  }

  // Returns the number of samples.
  size_t Check(std::span<const TensorView> batch, std::span<const std::span<float>> outputs) const {
    const size_t inputs = program.inputs.size();
    RequireArgument(batch.size() == inputs + losses.size(),
                    "the batch has {} tensors; expected {} inputs and {} targets", batch.size(),
                    inputs, losses.size());
    const size_t count = batch[0].bytes.size() / BytesOf(program.inputs[0]);
    for (size_t i = 0; i < batch.size(); ++i) {
      const TensorInfo& info = i < inputs ? program.inputs[i] : program.targets[i - inputs];
      RequireArgument(
          batch[i].type == info.type && count > 0 && batch[i].bytes.size() == count * BytesOf(info),
          "{} '{}' is {}{}; expected {} samples of {}{}", i < inputs ? "input" : "the target of",
          info.name, batch[i].type, batch[i].shape, std::max<size_t>(count, 1), info.type,
          info.shape);
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      RequireArgument(
          i < losses.size() && (outputs[i].empty() ||
                                outputs[i].size_bytes() == count * BytesOf(program.outputs[i])),
          "the buffer for output {} does not fit {} samples", i, count);
    }
    return count;
  }

  // The weight in the loss of each row of an output, over the whole batch.
  std::vector<float> RowWeights(size_t output, const TensorView& target, size_t count) const {
    const TensorInfo& info = program.outputs[output];
    const Shape shape = info.shape;
    const int64_t rows = shape.elements() / shape.back();
    std::vector<float> weights(count * rows, 1);
    // A model that declares a batch has that many samples in each of ours.
    const int64_t declared = shape.rank() < 2 ? 1 : shape[0];
    double terms =
        static_cast<double>(options.loss == Loss::kMeanSquaredError ? shape.elements() : rows);
    terms = options.sum_losses ? terms / static_cast<double>(declared)
                               : terms * static_cast<double>(count);
    if (options.loss == Loss::kSparseCrossEntropy) {
      for (size_t row = 0; row < weights.size(); ++row) {
        int32_t label = 0;
        std::memcpy(&label, &target.bytes[row * sizeof(label)], sizeof(label));
        RequireArgument(label < shape.back(), "the label {} is out of range: '{}' has {} classes",
                        label, info.name, shape.back());
        weights[row] = label < 0 ? 0 : 1;
      }
      if (!options.sum_losses)
        terms = std::max(std::accumulate(weights.begin(), weights.end(), 0.0), 1.0);
    }
    for (float& weight : weights) weight = static_cast<float>(weight / terms);
    return weights;
  }

  // Gives an input the samples from `first` on. Where they run out, it repeats the first of them,
  // or with `pad_with_zeros` holds zeros.
  void Feed(size_t input, std::span<const std::byte> all, size_t count, size_t first,
            bool pad_with_zeros = false) {
    const size_t size = all.size() / count;
    const size_t wanted = program.samples_per_run * size;
    const std::span<const std::byte> rest = all.subspan(first * size);
    if (rest.size() >= wanted) return session.BindInput(input, rest.first(wanted));
    padded.assign(rest.begin(), rest.end());
    while (!pad_with_zeros && padded.size() < wanted) {
      padded.insert(padded.end(), rest.begin(), rest.begin() + static_cast<ptrdiff_t>(size));
    }
    padded.resize(wanted);
    session.SetInput(input, padded);
  }

  float Run(const char* signature, std::span<const TensorView> batch,
            std::span<const std::span<float>> outputs) {
    const size_t count = Check(batch, outputs);
    const std::span<const TensorView> targets = batch.subspan(program.inputs.size());
    std::vector<std::vector<float>> weights;
    for (size_t i = 0; i < targets.size(); ++i) weights.push_back(RowWeights(i, targets[i], count));
    std::ranges::fill(losses, 0.0f);
    session.SelectSignature(signature);
    for (size_t first = 0; first < count; first += program.samples_per_run) {
      if (program.has_state) session.ResetState();
      for (size_t i = 0; i < program.inputs.size(); ++i) Feed(i, batch[i].bytes, count, first);
      for (size_t i = 0; i < targets.size(); ++i) {
        Feed(TargetInput(i), targets[i].bytes, count, first);
        Feed(TargetInput(i) + 1, std::as_bytes(std::span(weights[i])), count, first, true);
      }
      session.Run();
      for (size_t i = 0; i < targets.size(); ++i) {
        losses[i] += session.output(2 * i + 1).As<float>()[0];
        if (i >= outputs.size() || outputs[i].empty()) continue;
        const std::span<float> rest = outputs[i].subspan(outputs[i].size() / count * first);
        const std::span<const float> values = session.output(2 * i).As<float>();
        std::copy_n(values.begin(), std::min(values.size(), rest.size()), rest.begin());
      }
    }
    return std::accumulate(losses.begin(), losses.end(), 0.0f);
  }

  float Step(std::span<const TensorView> batch, std::span<const std::span<float>> outputs) {
    std::ranges::fill(gradient(), 0.0f);
    const float loss = Run("gradients", batch, outputs);
    RequireValue(std::isfinite(loss) && AllFinite(gradient()),
                 "step {}: the {} is not finite, so the weights are left as they were; check the "
                 "data, or lower the learning rate",
                 steps + 1, std::isfinite(loss) ? "gradient" : "loss");
    if (!parameters.empty()) {
      session.SelectSignature("update");
      size_t input = program.moments + 2;
      for (const float factor : UpdateFactors(options, steps + 1)) {
        session.input(input++).As<float>()[0] = factor;
      }
      session.Run();
    }
    ++steps;
    return loss;
  }

  // What a checkpoint holds. The last entry says whose it is.
  std::vector<NamedTensor> Contents() const {
    std::vector<NamedTensor> tensors = {
        {"steps", {kInt64, Shape()}, std::as_bytes(std::span(&steps, 1))}};
    for (const Parameter& parameter : parameters) {
      const TensorType type = {kFloat32, parameter.shape};
      tensors.push_back({parameter.name, type, std::as_bytes(parameter.values)});
      for (const std::span<const float> moment : parameter.moments) {
        tensors.push_back({parameter.name + "/moment", type, std::as_bytes(moment)});
      }
    }
    tensors.push_back({std::string(kOptimizerNames[static_cast<int>(options.optimizer)]),
                       {kUint64, {2}},
                       std::as_bytes(std::span(&program.identity, 1))});
    return tensors;
  }

  void Load(std::span<const std::byte> file) {
    const std::vector<NamedTensor> stored = ParseTensorFile(file);
    const std::vector<NamedTensor> own = Contents();
    RequireArgument(!stored.empty() && std::ranges::equal(stored.back().bytes, own.back().bytes),
                    "the checkpoint is for another model");
    RequireArgument(stored.back().name == own.back().name,
                    "the checkpoint is for the optimizer {}, not {}", stored.back().name,
                    own.back().name);
    const auto alike = [](const NamedTensor& a, const NamedTensor& b) {
      return a.name == b.name && a.type.dtype == b.type.dtype && a.type.shape == b.type.shape;
    };
    RequireArgument(std::ranges::equal(stored, own, alike),
                    "the checkpoint has other trained weights or moments than these settings give");
    for (size_t i = 0; i + 1 < own.size(); ++i) {
      std::ranges::copy(stored[i].bytes, const_cast<std::byte*>(own[i].bytes.data()));
    }
    steps = std::clamp<int64_t>(steps, 0, INT64_MAX / 2);
  }

  TrainOptions options;
  TrainingProgram program;
  Session session;
  AlignedArray<float> state;
  std::vector<Parameter> parameters;
  std::vector<float> losses;
  std::vector<std::byte> padded;
  int64_t steps = 0;
};

Trainer::Trainer(const Model& model, const TrainOptions& options)
    : impl_(AtBoundary([&] { return std::make_unique<Impl>(model, options); })) {}
Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

const TrainOptions& Trainer::options() const { return impl_->options; }
const std::vector<TensorInfo>& Trainer::inputs() const { return impl_->program.inputs; }
const std::vector<TensorInfo>& Trainer::targets() const { return impl_->program.targets; }
const std::vector<TensorInfo>& Trainer::outputs() const { return impl_->program.outputs; }
const std::vector<float>& Trainer::losses() const { return impl_->losses; }
const std::vector<Parameter>& Trainer::parameters() const { return impl_->parameters; }
int64_t Trainer::steps() const { return impl_->steps; }

float Trainer::Step(std::span<const TensorView> batch, std::span<const std::span<float>> outputs) {
  return AtBoundary([&] { return impl_->Step(batch, outputs); });
}

float Trainer::Evaluate(std::span<const TensorView> batch,
                        std::span<const std::span<float>> outputs) {
  return AtBoundary([&] { return impl_->Run("evaluate", batch, outputs); });
}

void Trainer::set_steps(int64_t steps) {
  RequireArgument(steps >= 0, "the number of steps is {}; expected 0 or more", steps);
  impl_->steps = steps;
}

void Trainer::set_learning_rate(float rate) {
  RequireArgument(rate >= 0 && std::isfinite(rate), "the learning rate is {}; expected 0 or more",
                  rate);
  impl_->options.learning_rate = rate;
}

void Trainer::SaveCheckpoint(const std::string& path) const {
  AtBoundary([&] { WriteTensorFile(path, impl_->Contents()); });
}

void Trainer::LoadCheckpoint(const std::string& path) {
  const MappedFile file(path);
  try {
    impl_->Load(file.bytes());
  } catch (...) {
    RethrowAt(path);
  }
}

Model Trainer::ToModel() const {
  return AtBoundary(
      [&] { return Internals::ModelOf(WithWeights(impl_->program, impl_->Vector(0))); });
}

}  // namespace circlet
