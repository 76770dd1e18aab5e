#include <gmock/gmock.h>

#include <cmath>
#include <filesystem>

#include "api/cpp/internals.h"
#include "base/mapped_file.h"
#include "base/output_files.h"
#include "base/text.h"
#include "circlet/quantize.h"
#include "circlet/train.h"
#include "graph/builder.h"
#include "ops/gradient/gradient.h"
#include "ops/math/binary.h"
#include "ops/math/normalization.h"
#include "ops/math/reduction.h"
#include "ops/nn/conv.h"
#include "ops/nn/matmul.h"
#include "ops/tensor/reshape.h"
#include "support/run.h"

namespace circlet::test {
namespace {

using enum DataType;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;

TensorView ViewOf(const Value& value) {
  return {value.type.dtype, value.type.shape.dims(), value.bytes};
}
std::string TemporaryPath(const char* name) { return testing::TempDir() + name; }

// From 2 to 8, all zeros.
Model Dense(bool softmax) {
  GraphBuilder b;
  const TensorId y = b.Add(
      FullyConnected{}, {b.Input(Type(kFloat32, {1, 2})), b.Constant(Zeros(Type(kFloat32, {8, 2}))),
                         b.Constant(Zeros(Type(kFloat32, {8})))});
  b.Output(softmax ? b.Add(Softmax{.beta = 1}, {y}) : y);
  return b.Build();
}

// With its batch of 1 written into a RESHAPE. With `sums_batch` it cannot be given a larger one.
Model Classifier(uint64_t seed = 1, bool sums_batch = false) {
  Rng rng(seed);
  GraphBuilder b;
  const auto weights = [&](const Shape& shape) {
    return b.Constant(Random(Type(kFloat32, shape), rng, -0.2, 0.2));
  };
  TensorId x = b.Add(Conv2D{.activation = Activation::kRelu},
                     {b.Input(Type(kFloat32, {1, 4, 4, 2})), weights({4, 3, 3, 2}), weights({4})});
  x = b.Add(Reshape{}, {x, b.Constant(Ints({1, 64}))});
  if (sums_batch) x = b.Add(Sum{{.keep_dims = true}}, {x, b.Constant(Ints({0}))});
  x = b.Add(FullyConnected{.activation = Activation::kRelu}, {x, weights({32, 64}), weights({32})});
  x = b.Add(FullyConnected{}, {x, weights({32, 32}), weights({32})});
  b.Output(b.Add(Softmax{.beta = 1}, {x}));
  return b.Build();
}

struct Data {
  Rng rng{2};
  Value x = Random(Type(kFloat32, {11, 4, 4, 2}), rng);
  Value y = I32({11}, {0, 1, 2, 0, 1, 2, 0, 1, -1, 0, 1});
  std::vector<TensorView> batch() const { return {ViewOf(x), ViewOf(y)}; }
  Dataset samples(const Trainer& t) const {
    return SamplesIn({batch()}, {t.inputs()[0], t.targets()[0]});
  }
};

std::vector<float> WeightsOf(const Trainer& trainer) {
  std::vector<float> all;
  for (const Parameter& p : trainer.parameters())
    all.insert(all.end(), p.values.begin(), p.values.end());
  return all;
}

TEST(Trainer, GivesTheLossesThatOneDoes) {
  const Value x = F32({2, 2}, {1, 3, 2, 1});
  const Value y = F32({2, 8}, {2, 1, 5, 5, 2, 1, 5, 5, 2, 1, 5, 5, 2, 1, 5, 6});
  const Value hot = F32({2, 8}, {0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0});
  const auto expect = [&](bool softmax, const TrainOptions& options, const Value& target,
                          std::vector<float> expected) {
    Trainer trainer(Dense(softmax), options);
    std::vector<float> losses;
    while (losses.size() < 4)
      losses.push_back(trainer.Step(std::vector{ViewOf(x), ViewOf(target)}));
    EXPECT_THAT(losses, Pointwise(FloatNear(1e-3f), expected));
  };
  using enum Loss;
  using enum Optimizer;
  expect(false, {kMeanSquaredError, true, kSgd, 0.01f}, y,
         {28.8750f, 26.8411f, 24.9560f, 23.2088f});
  expect(false, {kMeanSquaredError, false, kAdam, 0.1f}, y, {14.4375f, 11.6675f, 9.3190f, 7.3705f});
  expect(false, {kCrossEntropy, false, kSgd, 0.1f}, hot, {2.0794f, 1.7599f, 1.4981f, 1.2899f});
  expect(true, {kCrossEntropy, true, kSgd, 0.1f}, hot, {4.1589f, 2.9483f, 2.1889f, 1.7252f});
  expect(true, {kSparseCrossEntropy, false, kAdam, 0.1f}, Ints({1, 5}),
         {2.0794f, 1.4918f, 1.1013f, 0.8614f});
}

TEST(Trainer, AppliesMomentumAndDecoupledDecay) {
  const Data data;
  Trainer sgd(Classifier(),
              {.optimizer = Optimizer::kSgd, .learning_rate = 0.1f, .momentum = 0.5f});
  const Parameter& bias = sgd.parameters().back();
  sgd.Step(data.batch());
  const float first = bias.gradient[0];
  const float before = bias.values[0];
  sgd.Step(data.batch());
  EXPECT_FLOAT_EQ(bias.values[0], before - 0.1f * (0.5f * first + bias.gradient[0]));

  Trainer adamw(Classifier(),
                {.optimizer = Optimizer::kAdamW, .learning_rate = 0.1f, .weight_decay = 0.5f});
  const Parameter& decayed = adamw.parameters().back();
  const float start = decayed.values[0];
  adamw.Step(data.batch());
  EXPECT_NEAR(decayed.values[0], start * 0.95f - std::copysign(0.1f, decayed.gradient[0]), 1e-6);
}

TEST(Trainer, GivesTheSameWeightsHoweverTheBatchIsSplit) {
  const Data data;
  std::vector<std::vector<float>> results;
  for (const auto& [batch, sums_batch] : {std::pair{11, false}, {4, false}, {11, true}}) {
    Trainer trainer(Classifier(1, sums_batch),
                    {.optimizer = Optimizer::kSgd, .learning_rate = 1, .batch_size = batch});
    trainer.Step(data.batch());
    results.push_back(WeightsOf(trainer));
    EXPECT_THAT(results.back(), Pointwise(FloatNear(1e-6f), results[0]));
  }
}

TEST(Trainer, ResumesToTheSameWeightsAndRefusesOtherCheckpoints) {
  const Data data;
  const std::string path = TemporaryPath("resumed.checkpoint");
  std::filesystem::remove(path);
  const auto weights_after = [&](int epochs, const std::string& checkpoint) {
    Trainer trainer(Classifier(), {.batch_size = 4});
    Fit(trainer, data.samples(trainer),
        {.epochs = epochs, .validation_split = 0.2, .checkpoint = checkpoint});
    return WeightsOf(trainer);
  };
  EXPECT_NE(weights_after(1, path), weights_after(3, ""));
  EXPECT_EQ(weights_after(3, path), weights_after(3, ""));

  const auto refusal = [&](const Model& model, const TrainOptions& options) {
    return ErrorOf([&] { Trainer(model, options).LoadCheckpoint(path); });
  };
  EXPECT_THAT(refusal(Classifier(2), {}), HasSubstr("for another model"));
  EXPECT_THAT(refusal(Classifier(), {.optimizer = Optimizer::kSgd}),
              HasSubstr("optimizer adam, not sgd"));
  EXPECT_THAT(refusal(Classifier(), {.last_layers = 1}), HasSubstr("other trained weights"));
  std::string file(AsText(MappedFile(path).bytes()));
  file[file.size() / 2] ^= 1;
  WriteWholeFile(path, file);
  EXPECT_THAT(refusal(Classifier(), {}), HasSubstr("damaged"));
}

TEST(Trainer, LeavesTheWeightsAfterABadBatch) {
  Data data;
  Trainer trainer(Classifier(), {});
  const std::vector<float> before = WeightsOf(trainer);
  data.y = I32({11}, {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 32});
  EXPECT_THAT(ErrorOf([&] { trainer.Step(data.batch()); }), HasSubstr("label 32 is out of range"));
  data = {};
  reinterpret_cast<float*>(data.x.bytes.data())[5] = INFINITY;
  EXPECT_THAT(ErrorOf([&] { trainer.Step(data.batch()); }), HasSubstr("is not finite"));
  EXPECT_EQ(WeightsOf(trainer), before);
  EXPECT_EQ(trainer.steps(), 0);
}

TEST(Trainer, TunesQuantizedModelsAndExportsWhatItTrained) {
  const Data data;
  const Dataset inputs = SamplesIn({{ViewOf(data.x)}}, Classifier().inputs());
  const auto expect_learns = [&](Recipe recipe, TrainOptions options, size_t parameters) {
    options.learning_rate = 0.03f;
    Trainer trainer(QuantizeModel(Classifier(), {recipe}, inputs).model, options);
    EXPECT_EQ(trainer.parameters().size(), parameters);
    const float first = trainer.Step(data.batch());
    for (int step = 0; step < 60; ++step) trainer.Step(data.batch());
    const float last = trainer.Evaluate(data.batch());
    EXPECT_LT(last, first / 2);
    Session session((CompiledModel(trainer.ToModel())));
    double loss = 0;
    for (size_t i = 0; i < inputs.size; ++i) {
      const Value scores = RunSession(session, {Copy(inputs.sample(i)[0])})[0];
      if (data.y.At(i) >= 0) loss -= std::log(scores.At(static_cast<int64_t>(data.y.At(i)))) / 10;
    }
    EXPECT_NEAR(loss, last, 0.02);
  };
  expect_learns(Recipe::kDynamic8, {.lora_rank = 2}, 4);
  expect_learns(Recipe::kDynamic4, {.lora_rank = 2, .lora_alpha = 4}, 4);
  expect_learns(Recipe::kInt8, {.classes = 3}, 2);
  expect_learns(Recipe::kFloat16, {}, 6);
}

TEST(Quantize, IgnoresAnOutlyingSampleAndMeetsMaxError) {
  Data data;
  const Dataset inputs = SamplesIn({{ViewOf(data.x)}}, Classifier().inputs());
  const QuantizedModel plain = QuantizeModel(Classifier(), {}, inputs);
  const double bound = plain.outputs[0].error / 4;
  const QuantizedModel bounded = QuantizeModel(Classifier(), {.max_error = bound}, inputs);
  EXPECT_LE(bounded.outputs[0].error, bound);
  EXPECT_TRUE(bounded.layers[0].widened);

  reinterpret_cast<float*>(data.x.bytes.data())[5] = 1000;
  const Model model = QuantizeModel(Classifier(), {.integer_io = true}, inputs).model;
  EXPECT_NEAR(model.inputs()[0].scales.at(0), 2.0 / 255, 2e-4);
}

TEST(SaveAndRestore, UseOnlyThePathThatTheCallerNames) {
  const std::string path = TemporaryPath("saved.checkpoint");
  const auto model_with = [&](const char* input, bool constant_path) {
    Graph graph;
    SubgraphBuilder b(graph);
    const auto text = [&](const std::string& value) {
      return b.Constant(Type(kString, {1}), Strings({1}, {value}).bytes);
    };
    const TensorId given = b.Input(input, Type(kString, {1}));
    const TensorId used = constant_path ? text(path) : given;
    b.AddUnchecked(SaveTensors{}, {used, text("w"), b.Floats({1, 2}, {2})}, {});
    b.Output(b.AddUnchecked(RestoreTensor{}, {used, text("w")}, {Type(kFloat32)}).outputs[0]);
    return Internals::ModelOf(graph);
  };
  const auto run = [&](const Model& model) {
    Session session((CompiledModel(model)));
    return RunSession(session, {Strings({1}, {path})})[0];
  };
  std::filesystem::remove(path);
  EXPECT_THAT(ErrorOf([&] { run(model_with("path", true)); }),
              HasSubstr("not an input of the model"));
  EXPECT_THAT(ErrorOf([&] { run(model_with("sentence", false)); }),
              HasSubstr("does not say that it is a path"));
  EXPECT_FALSE(std::filesystem::exists(path));
  EXPECT_EQ(run(model_with("checkpoint_path", false)), F32({2}, {1, 2}));
}

}  // namespace
}  // namespace circlet::test
