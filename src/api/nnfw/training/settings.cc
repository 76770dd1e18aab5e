#include "training/settings.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/error.h"
#include "base/memory.h"
#include "settings_generated.h"

namespace circlet::nnfw {
namespace {

namespace stored = schema::training;

TrainOptions Settings(bool squared_error, bool sum, bool adam, float rate, int64_t batch_size) {
  return {.loss = squared_error ? Loss::kMeanSquaredError : Loss::kCrossEntropy,
          .sum_losses = sum,
          .optimizer = adam ? Optimizer::kAdam : Optimizer::kSgd,
          .learning_rate = rate,
          .epsilon = 1e-7f,
          .keras_epsilon = true,
          .batch_size = batch_size,
          .trainable_nodes = std::vector<int>()};
}

std::vector<int> LastNodes(int count, int nodes) {
  std::vector<int> last(count);
  std::iota(last.begin(), last.end(), nodes - count);
  return last;
}

}  // namespace

TrainOptions SettingsOf(const nnfw_train_info& info, int nodes) {
  const auto require_known = [](uint32_t value, std::string_view name) {
    RequireArgument(value == 1 || value == 2, "the {} is {}; expected 1 or 2", name, value);
  };
  require_known(info.loss_info.loss, "loss");
  require_known(info.loss_info.reduction_type, "loss reduction");
  require_known(info.opt, "optimizer");
  const int count = info.num_of_trainable_ops;
  RequireArgument(count >= NNFW_TRAIN_TRAINABLE_ALL && count <= nodes,
                  "num_of_trainable_ops is {}; expected -1 to {}", count, nodes);
  TrainOptions settings =
      Settings(info.loss_info.loss == NNFW_TRAIN_LOSS_MEAN_SQUARED_ERROR,
               info.loss_info.reduction_type == NNFW_TRAIN_LOSS_REDUCTION_SUM,
               info.opt == NNFW_TRAIN_OPTIMIZER_ADAM, info.learning_rate, info.batch_size);
  settings.trainable_nodes = LastNodes(count == NNFW_TRAIN_TRAINABLE_ALL ? nodes : count, nodes);
  return settings;
}

nnfw_train_info InfoOf(const TrainOptions& settings, int nodes) {
  int count = static_cast<int>(settings.trainable_nodes->size());
  if (*settings.trainable_nodes != LastNodes(count, nodes)) {
    count = NNFW_TRAIN_TRAINABLE_INCORRECT_STATE;
  } else if (count == nodes && count > 0) {
    count = NNFW_TRAIN_TRAINABLE_ALL;
  }
  return {
      settings.learning_rate,
      static_cast<uint32_t>(settings.batch_size),
      {settings.loss == Loss::kMeanSquaredError ? NNFW_TRAIN_LOSS_MEAN_SQUARED_ERROR
                                                : NNFW_TRAIN_LOSS_CATEGORICAL_CROSSENTROPY,
       settings.sum_losses ? NNFW_TRAIN_LOSS_REDUCTION_SUM
                           : NNFW_TRAIN_LOSS_REDUCTION_SUM_OVER_BATCH_SIZE},
      settings.optimizer == Optimizer::kSgd ? NNFW_TRAIN_OPTIMIZER_SGD : NNFW_TRAIN_OPTIMIZER_ADAM,
      count};
}

// ONE writes zeros for Adam's other settings, and so ignores them, as we must.
TrainOptions ParseSettings(std::span<const std::byte> entry) {
  const AlignedBytes aligned = AlignedBytes::CopyOf(entry);
  const bool fits = entry.size() < FLATBUFFERS_MAX_BUFFER_SIZE;
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(aligned.data()),
                                 fits ? entry.size() : 0);
  Require(stored::VerifySettingsBuffer(verifier), "the model's training settings are damaged");
  const stored::Settings& file = *stored::GetSettings(aligned.data());
  const auto* sgd = file.optimizer_options_as_SgdOptions();
  const auto* adam = file.optimizer_options_as_AdamOptions();
  const bool is_adam = file.optimizer() == stored::Optimizer::ADAM;
  const bool squared_error = file.loss() == stored::Loss::MEAN_SQUARED_ERROR;
  RequireSupported(
      (is_adam ? adam != nullptr : sgd != nullptr && file.optimizer() == stored::Optimizer::SGD) &&
          (squared_error || file.loss() == stored::Loss::CATEGORICAL_CROSSENTROPY) &&
          static_cast<uint8_t>(file.reduction()) <= 1,
      "the model's training settings name a loss or an optimizer that this API lacks");
  TrainOptions settings =
      Settings(squared_error, file.reduction() == stored::Reduction::SUM, is_adam,
               is_adam ? adam->learning_rate() : sgd->learning_rate(), file.batch_size());
  std::vector<int>& nodes = *settings.trainable_nodes;
  if (const auto* list = file.trainable_ops()) nodes.assign(list->begin(), list->end());
  std::ranges::sort(nodes);
  return settings;
}

std::string EncodeSettings(const TrainOptions& settings) {
  flatbuffers::FlatBufferBuilder builder;
  const bool adam = settings.optimizer == Optimizer::kAdam;
  const bool squared_error = settings.loss == Loss::kMeanSquaredError;
  const auto optimizer =
      adam ? stored::CreateAdamOptions(builder, settings.learning_rate, settings.beta1,
                                       settings.beta2, settings.epsilon)
                 .Union()
           : stored::CreateSgdOptions(builder, settings.learning_rate).Union();
  const auto loss = squared_error ? stored::CreateMeanSquaredErrorOptions(builder).Union()
                                  : stored::CreateCategoricalOptions(builder).Union();
  const auto nodes = builder.CreateVector(*settings.trainable_nodes);
  stored::FinishSettingsBuffer(
      builder,
      stored::CreateSettings(
          builder, 0, adam ? stored::Optimizer::ADAM : stored::Optimizer::SGD,
          adam ? stored::OptimizerOptions::AdamOptions : stored::OptimizerOptions::SgdOptions,
          optimizer,
          squared_error ? stored::Loss::MEAN_SQUARED_ERROR : stored::Loss::CATEGORICAL_CROSSENTROPY,
          squared_error ? stored::LossOptions::MeanSquaredErrorOptions
                        : stored::LossOptions::CategoricalOptions,
          loss, 0, static_cast<int32_t>(settings.batch_size),
          settings.sum_losses ? stored::Reduction::SUM : stored::Reduction::SUM_OVER_BATCH_SIZE,
          nodes));
  return {reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize()};
}

}  // namespace circlet::nnfw
