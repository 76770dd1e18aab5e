#include "training.h"

#ifdef CIRCLET_HAS_TRAINING

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <deque>

#include "api/cpp/internals.h"
#include "arrays.h"
#include "base/error.h"
#include "circlet/quantize.h"
#include "circlet/train.h"
#include "errors.h"
#include "formats/tflite/writer.h"
#include "gil.h"

namespace circlet::python {
namespace {

// Views of lists of arrays, each list with an array for each of `tensors`.
class HeldGroups {
 public:
  HeldGroups(const nb::list& groups, const std::vector<TensorInfo>& tensors) {
    for (const nb::handle group : groups) {
      std::vector<TensorView>& views = groups_.emplace_back();
      for (const nb::handle array : group) {
        const DataType type = tensors.at(views.size()).type;
        HeldArray& held = arrays_.emplace_back();
        held.Require(array, type);
        views.push_back(
            {type, shapes_.emplace_back(held.shape().begin(), held.shape().end()), held.bytes()});
      }
    }
    samples_ = SamplesIn(groups_, tensors);
  }

  const std::vector<TensorView>& first() const { return groups_.at(0); }
  const Dataset& samples() const { return samples_; }

 private:
  std::deque<HeldArray> arrays_;
  std::deque<std::vector<int64_t>> shapes_;
  std::vector<std::vector<TensorView>> groups_;
  Dataset samples_;
};

void StopOnSignal() {
  if (SignalRaised()) Throw(ErrorCode::kCancelled, "interrupted");
}

std::string PathOf(const nb::bytes& path) { return {path.c_str(), path.size()}; }

nb::bytes Encode(const Model& model, bool circle) {
  const std::string file = WriteFlatBufferModel(Internals::GraphOf(model),
                                                circle ? FileFormat::kCircle : FileFormat::kTfLite);
  return nb::bytes(file.data(), file.size());
}

nb::tuple QuantizeArrays(const Model& model, const std::string& recipe, const nb::list& groups,
                         std::optional<double> max_error, bool integer_io, int threads) {
  const HeldGroups held(groups, model.inputs());
  const QuantizeOptions options{
      RecipeNamed(recipe), max_error, integer_io, {.threads = threads}, [](size_t) {
        StopOnSignal();
      }};
  const QuantizedModel result = [&] {
    const WithoutGil released;
    return QuantizeModel(model, options, held.samples());
  }();
  nb::dict errors;
  for (const OutputError& output : result.outputs) errors[Text(output.name)] = output.error;
  nb::list layers;
  for (const LayerLoss& layer : result.layers) {
    layers.append(nb::make_tuple(layer.subgraph, layer.node, Text(layer.name), Text(layer.op),
                                 layer.loss, layer.precision, layer.widened));
  }
  return nb::make_tuple(result.model, errors, layers, result.samples_measured);
}

TrainOptions OptionsOf(const nb::dict& given) {
  TrainOptions o;
  const auto read = [&]<typename T>(const char* name, T& value) {
    if (!nb::try_cast(given[name], value)) {
      throw nb::type_error(Format("{} has the wrong type, or is out of range", name).c_str());
    }
  };
  o.loss = LossNamed(nb::cast<std::string>(given["loss"]));
  o.optimizer = OptimizerNamed(nb::cast<std::string>(given["optimizer"]));
  read("sum_losses", o.sum_losses);
  read("learning_rate", o.learning_rate);
  read("momentum", o.momentum);
  read("weight_decay", o.weight_decay);
  read("beta1", o.beta1);
  read("beta2", o.beta2);
  read("epsilon", o.epsilon);
  read("batch_size", o.batch_size);
  read("trainable", o.trainable);
  read("last_layers", o.last_layers);
  read("lora_rank", o.lora_rank);
  read("lora_alpha", o.lora_alpha);
  read("classes", o.classes);
  read("from_scratch", o.from_scratch);
  read("seed", o.seed);
  read("signature", o.signature);
  read("outputs", o.outputs);
  read("input_shapes", o.input_shapes);
  read("threads", o.compile.threads);
  read("backends", o.compile.backends);
  return o;
}

std::vector<TensorInfo> BatchTensors(const Trainer& trainer) {
  std::vector<TensorInfo> tensors = trainer.inputs();
  tensors.insert(tensors.end(), trainer.targets().begin(), trainer.targets().end());
  return tensors;
}

nb::list Describe(const std::vector<TensorInfo>& tensors) {
  nb::list list;
  for (const TensorInfo& info : tensors) {
    list.append(nb::make_tuple(Text(info.name), info.index, DtypeOf(info.type), ToTuple(info.shape),
                               nb::tuple(nb::cast(info.scales)),
                               nb::tuple(nb::cast(info.zero_points))));
  }
  return list;
}

float Step(Trainer& trainer, const nb::list& groups) {
  const std::vector<TensorInfo> tensors = BatchTensors(trainer);
  const HeldGroups held(groups, tensors);
  for (size_t i = 0; i < tensors.size() && held.samples().size > 0; ++i) {
    const Shape shape = held.samples().sample(0)[i].shape;
    RequireArgument(i >= trainer.inputs().size() || shape == Shape(tensors[i].shape),
                    "a sample of '{}' has shape {}; expected {}", tensors[i].name, shape,
                    tensors[i].shape);
  }
  const WithoutGil released;
  return trainer.Step(held.first());
}

using ScorePair = std::pair<double, std::optional<double>>;

ScorePair EvaluateArrays(Trainer& trainer, const nb::list& groups) {
  const HeldGroups held(groups, BatchTensors(trainer));
  const WithoutGil released;
  const Score score = Evaluate(trainer, held.samples());
  return {score.loss, score.accuracy};
}

void FitArrays(Trainer& trainer, const nb::list& groups, int epochs, double validation_split,
               bool shuffle, const nb::bytes& checkpoint, const nb::callable& on_epoch) {
  const HeldGroups held(groups, BatchTensors(trainer));
  const auto report = [&](const Epoch& epoch) {
    const nb::gil_scoped_acquire gil;
    const Score none;
    const Score& held_out = epoch.validation ? *epoch.validation : none;
    on_epoch(epoch.number, epoch.training.loss, epoch.training.accuracy,
             epoch.validation ? std::optional(held_out.loss) : std::nullopt, held_out.accuracy,
             epoch.seconds);
  };
  const FitOptions options{
      epochs, validation_split, shuffle, PathOf(checkpoint), [](size_t, size_t) { StopOnSignal(); },
      report};
  const WithoutGil released;
  Fit(trainer, held.samples(), options);
}

nb::list CopyParameters(const Trainer& trainer, bool gradients) {
  nb::list list;
  for (const Parameter& parameter : trainer.parameters()) {
    const std::span<const float> values = gradients ? parameter.gradient : parameter.values;
    list.append(
        nb::make_tuple(Text(parameter.name), parameter.tensor,
                       CopyToArray({DataType::kFloat32, parameter.shape, std::as_bytes(values)})));
  }
  return list;
}

}  // namespace

void DefineTraining(nanobind::module_& module) {
  module
      .def("quantize", QuantizeArrays, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
           nb::arg())
      .def("encode", Encode);
  module.def("save", [](const Model& model, const nb::bytes& path) { model.Save(PathOf(path)); });
  nb::class_<Trainer>(module, "Trainer")
      .def(
          "__init__",
          [](Trainer* trainer, const Model& model, const nb::dict& given) {
            const TrainOptions options = OptionsOf(given);
            const WithoutGil released;
            new (trainer) Trainer(model, options);
          },
          nb::keep_alive<1, 2>())
      .def("inputs", [](const Trainer& trainer) { return Describe(trainer.inputs()); })
      .def("targets", [](const Trainer& trainer) { return Describe(trainer.targets()); })
      .def("step", Step)
      .def("evaluate", EvaluateArrays)
      .def("fit", FitArrays)
      .def("parameters", CopyParameters)
      .def("steps", &Trainer::steps)
      .def("set_learning_rate", &Trainer::set_learning_rate)
      .def("save_checkpoint", [](const Trainer& trainer,
                                 const nb::bytes& path) { trainer.SaveCheckpoint(PathOf(path)); })
      .def("load_checkpoint",
           [](Trainer& trainer, const nb::bytes& path) { trainer.LoadCheckpoint(PathOf(path)); })
      .def("model", &Trainer::ToModel, nb::keep_alive<0, 1>());
}

}  // namespace circlet::python

#else

void circlet::python::DefineTraining(nanobind::module_& /*module*/) {}

#endif
