// One test for each model, configuration and executor: Models.mlperf_kws_int8/default_parallel.

#include <cmath>

#include "api/cpp/internals.h"
#include "base/format.h"
#include "ops/nn/weights.h"
#include "shared/catalog.h"
#include "shared/register.h"
#include "support/run.h"

namespace circlet::test {
namespace {

// For floats, as a share of the largest magnitude. Integers are compared bit for bit.
double ToleranceOf(const SharedModel& model, bool sequence) {
  if (model.precision.starts_with("int4")) return 1e-2;
  return sequence && model.precision == "dynamic-range" ? 2e-2 : 1e-3;
}

Value StepOf(const Value& stacked, int64_t step) {
  const TensorType type = Type(stacked.type.dtype, stacked.type.shape.Without(0));
  const auto begin = stacked.bytes.begin() + step * type.bytes();
  return {type, {begin, begin + type.bytes()}};
}

// A dynamic-range model, with its weights as the floats that they stand for.
Model WithFloatWeights(const Model& model) {
  Graph graph = Internals::GraphOf(model);
  for (Tensor& tensor : graph.subgraphs[0].tensors) {
    if (!tensor.constant() || !tensor.type.quantized()) continue;
    AlignedBytes real(tensor.type.elements() * sizeof(float));
    DecodeWeights(tensor.type, tensor.data.data(), 0,
                  {reinterpret_cast<float*>(real.data()), real.size() / sizeof(float)});
    tensor.type = Type(DataType::kFloat32, tensor.type.shape);
    tensor.data = graph.Keep(std::move(real));
  }
  return Internals::ModelOf(std::move(graph));
}

// As a share of the truth's own sum of squares.
double SquaredError(const Value& value, const Value& truth) {
  double error = 0, size = 0;
  for (int64_t i = 0; i < truth.type.elements(); ++i) {
    error += std::pow(value.At(i) - truth.At(i), 2);
    size += std::pow(truth.At(i), 2);
  }
  return size > 0 ? error / size : 0;
}

// The stored tensors of a run or a sequence, to be compared with a session's.
class Comparison {
 public:
  Comparison(const Golden& golden, bool sequence, double tolerance)
      : inputs_(LoadInputs(golden)), sequence_(sequence), tolerance_(tolerance) {
    for (const std::string& path : golden.outputs) outputs_.push_back(LoadValue(path));
    for (const auto& [tensor, path] : golden.probes) probes_[tensor] = LoadValue(path);
  }

  void Run(Session& session, bool with_probes) const {
    const int64_t steps = sequence_ ? inputs_.at(0).type.shape[0] : 1;
    for (int64_t step = 0; step < steps && !testing::Test::HasFailure(); ++step) {
      SCOPED_TRACE(Format("step {} of {}, {} probes", step, steps, with_probes ? "with" : "no"));
      std::vector<Value> inputs;
      for (const Value& input : inputs_) inputs.push_back(At(input, step));
      const std::vector<Value> outputs = RunSession(session, inputs);
      ASSERT_EQ(outputs.size(), outputs_.size());
      for (size_t i = 0; i < outputs.size(); ++i) {
        EXPECT_EQ(Difference(outputs[i], At(outputs_[i], step), tolerance_), "") << "output " << i;
      }
      if (!with_probes) continue;
      for (const auto& [tensor, probe] : probes_) {
        EXPECT_EQ(Difference(Copy(session.tensor(tensor)), At(probe, step), tolerance_), "")
            << "tensor " << tensor;
      }
    }
  }

  // `cpu` rounds the inputs of dynamic-range layers in its own way, which must be no coarser.
  void ExpectAsNearTheTruth(Session& session, Session& truth) const {
    double ours = 0, stored = 0;
    const auto add = [&](const Value& own, const Value& theirs, const Value& exact) {
      ours += SquaredError(own, exact);
      stored += SquaredError(theirs, exact);
    };
    for (int64_t step = 0; step < (sequence_ ? inputs_.at(0).type.shape[0] : 1); ++step) {
      std::vector<Value> inputs;
      for (const Value& input : inputs_) inputs.push_back(At(input, step));
      const std::vector<Value> outputs = RunSession(session, inputs),
                               exact = RunSession(truth, inputs);
      for (size_t i = 0; i < outputs.size(); ++i) add(outputs[i], At(outputs_[i], step), exact[i]);
      for (const auto& [tensor, probe] : probes_)
        add(Copy(session.tensor(tensor)), At(probe, step), Copy(truth.tensor(tensor)));
    }
    EXPECT_LE(ours, stored);
  }

 private:
  Value At(const Value& stored, int64_t step) const {
    return sequence_ ? StepOf(stored, step) : stored;
  }

  std::vector<Value> inputs_;
  std::vector<Value> outputs_;
  std::map<int, Value> probes_;
  bool sequence_;
  double tolerance_;
};

// A kept tensor is a barrier to fusion, so a model with probes is also run without them.
void Check(const SharedModel& shared, bool sequence, CompileOptions options, bool fuses) {
  const Golden& golden = sequence ? *shared.sequence : shared.once;
  const Comparison comparison(golden, sequence, ToleranceOf(shared, sequence));
  const Model model = Model::Load(shared.path);
  const bool requantizes = fuses && shared.precision == "dynamic-range";
  if (fuses && !requantizes && !golden.probes.empty()) {
    Session session(CompiledModel(model, options));
    comparison.Run(session, false);
  }
  for (const auto& [tensor, path] : golden.probes) options.keep_tensors.push_back(tensor);
  Session session(CompiledModel(model, options));
  if (requantizes) {
    options.backends = {"ref"};
    Session truth(CompiledModel(WithFloatWeights(model), options));
    return comparison.ExpectAsNearTheTruth(session, truth);
  }
  comparison.Run(session, true);
  if (!sequence) return;
  SCOPED_TRACE("after a reset");
  session.ResetState();
  comparison.Run(session, true);
}

}  // namespace

bool AddModelTests() {
  std::vector<Configuration> configurations = Configurations();
  Configuration parallel = configurations.back();
  parallel.name += "_parallel";
  parallel.options.executor = Executor::kParallel;
  parallel.options.threads = 2;
  configurations.push_back(parallel);

  const std::vector<SharedModel> models = SharedModels();
  for (const SharedModel& model : models) {
    for (const Configuration& configuration : configurations) {
      AddTest("Models", model.name + "/" + configuration.name, [model, configuration] {
        const bool fuses = configuration.name != "ref";
        Check(model, false, configuration.options, fuses);
        if (model.sequence) Check(model, true, configuration.options, fuses);
      });
    }
  }
  return !models.empty();
}

}  // namespace circlet::test
