#pragma once

// Trains a model as it is, with the compiler and kernels that run it. See docs/training.md.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "circlet/dataset.h"
#include "circlet/model.h"
#include "circlet/options.h"

namespace circlet {

enum class Loss {
  kMeanSquaredError,
  // These two are over an output's last axis, which holds logits or comes from a SOFTMAX.
  kCrossEntropy,        // The target has a probability for each class.
  kSparseCrossEntropy,  // The target has the class's number as an int32; a negative one is skipped.
};

enum class Optimizer { kSgd, kAdam, kAdamW };

// From "mse", "cross-entropy" or "sparse-cross-entropy", and from "sgd", "adam" or "adamw".
Loss LossNamed(std::string_view name);
Optimizer OptimizerNamed(std::string_view name);

struct TrainOptions {
  Loss loss = Loss::kSparseCrossEntropy;
  bool sum_losses = false;  // Over the samples of a batch, in place of their mean.

  // As PyTorch defines them.
  Optimizer optimizer = Optimizer::kAdam;
  float learning_rate = 1e-3f;
  float momentum = 0;                 // For SGD.
  std::optional<float> weight_decay;  // By default 0.01 for AdamW, and otherwise 0.
  float beta1 = 0.9f;
  float beta2 = 0.999f;
  float epsilon = 1e-8f;
  bool keras_epsilon = false;  // Adam adds epsilon before its bias correction, not after.

  // The usual number of samples in a step. A step may have any other.
  int64_t batch_size = 32;

  // By default every layer's float weights are trained. These narrow that: to weights that match
  // one of the shell patterns by their own name or their node's, and to those of the listed nodes.
  std::vector<std::string> trainable;
  std::optional<std::vector<int>> trainable_nodes;
  // Or to the weights of this many layers from the end, if not 0.
  int last_layers = 0;
  // If not 0, weights stay as they are, and the chosen FULLY_CONNECTED layers get LoRA adapters.
  int lora_rank = 0;
  std::optional<float> lora_alpha;  // An adapter's result counts alpha / rank times; by default 1.

  // If not 0, the first output gets a new last layer, for this many classes.
  int classes = 0;
  bool from_scratch = false;  // Starts the trained weights from random values.
  uint64_t seed = 0;

  std::string signature;                           // Empty for the main subgraph.
  std::vector<int> outputs;                        // Those that have a target; empty for all.
  std::vector<std::vector<int64_t>> input_shapes;  // Of one sample; empty for the declared ones.
  CompileOptions compile;
};

// Weights that are trained. The views are valid for as long as the trainer.
struct Parameter {
  std::string name;
  int subgraph = 0;
  int tensor = 0;  // Its index in that subgraph of the model, or past the end if it is new.
  std::vector<int64_t> shape;
  std::span<float> values;
  std::span<const float> gradient;        // Of the last step's loss.
  std::vector<std::span<float>> moments;  // None, SGD's velocity, or Adam's two.
};

// One thread at a time may use it.
class Trainer {
 public:
  Trainer(const Model& model, const TrainOptions& options);
  Trainer(Trainer&&) noexcept;
  Trainer& operator=(Trainer&&) noexcept;
  ~Trainer();

  const TrainOptions& options() const;
  // For one sample. A batch has its samples end to end along the first axis.
  const std::vector<TensorInfo>& inputs() const;
  const std::vector<TensorInfo>& targets() const;
  const std::vector<TensorInfo>& outputs() const;  // Those that have a target.

  // Updates the weights from a batch, and returns its loss from before that. `batch` has the inputs
  // and then the targets; their types and sizes are checked, not their shapes. `outputs`, if given,
  // receive the model's outputs. If the loss or a gradient is not finite it fails with kRunFailed,
  // and changes nothing.
  float Step(std::span<const TensorView> batch, std::span<const std::span<float>> outputs = {});
  // The same without updating, and without that check.
  float Evaluate(std::span<const TensorView> batch, std::span<const std::span<float>> outputs = {});
  // The last of these losses, for each output.
  const std::vector<float>& losses() const;

  const std::vector<Parameter>& parameters() const;
  int64_t steps() const;  // Updates so far.
  void set_steps(int64_t steps);
  void set_learning_rate(float rate);

  // A checkpoint has the parameters, their moments and the number of steps. It appears whole or not
  // at all. Loading refuses one for another model, other parameters or another optimizer.
  void SaveCheckpoint(const std::string& path) const;
  void LoadCheckpoint(const std::string& path);

  // The model with its weights as they are now. It has only the signature that was trained.
  Model ToModel() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

struct Score {
  double loss = 0;
  std::optional<double> accuracy;  // Of the first output, with a cross-entropy.
};

struct Epoch {
  int number = 0;  // From 1.
  Score training;  // Over its steps, each before its update.
  std::optional<Score> validation;
  double seconds = 0;
};

struct FitOptions {
  int epochs = 1;
  double validation_split = 0;  // The share of the samples that is held out, picked by the seed.
  bool shuffle = true;
  // Written after each epoch. If it is there at the start, training goes on from it.
  std::string checkpoint;
  // Called after each batch with the number done and the number in the epoch, and after each epoch.
  // They may throw, to stop.
  std::function<void(size_t done, size_t total)> on_batch;
  std::function<void(const Epoch&)> on_epoch;
};

// Trains for `options.epochs` more epochs; with a checkpoint, they include those that it has made.
// Stopping and going on gives the same weights as not stopping.
std::vector<Epoch> Fit(Trainer& trainer, const Dataset& samples, const FitOptions& options);

// The mean over all the samples.
Score Evaluate(Trainer& trainer, const Dataset& samples);

}  // namespace circlet
