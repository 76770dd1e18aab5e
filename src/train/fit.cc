// The loop over a data set: splitting, shuffling, batching and scoring.

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numeric>

#include "api/cpp/boundary.h"
#include "base/memory.h"
#include "base/stopwatch.h"
#include "circlet/train.h"
#include "graph/tensor_type.h"
#include "train/random.h"

namespace circlet {
namespace {

// Gathers samples into batches, and keeps the score of those that it runs.
class Scorer {
 public:
  Scorer(Trainer& trainer, const Dataset& samples) : trainer_(trainer), samples_(samples) {
    tensors_ = trainer.inputs();
    tensors_.insert(tensors_.end(), trainer.targets().begin(), trainer.targets().end());
    buffers_.resize(tensors_.size());
  }

  void Run(std::span<const size_t> indices, bool update) {
    const std::vector<TensorView> batch = Gather(indices);
    const Shape output = trainer_.outputs()[0].shape;
    const bool classifies = trainer_.options().loss != Loss::kMeanSquaredError;
    scores_.resize(classifies ? Addressable(indices.size() * output.elements()) : 0);
    const std::span<float> outputs[] = {scores_};
    const double loss = update ? trainer_.Step(batch, outputs) : trainer_.Evaluate(batch, outputs);
    loss_ += trainer_.options().sum_losses ? loss : loss * static_cast<double>(indices.size());
    count_ += indices.size();
    CountCorrect(batch[trainer_.inputs().size()], output.back());
  }

  Score score() const {
    Score score{loss_ / static_cast<double>(std::max<size_t>(count_, 1))};
    if (labelled_ != 0)
      score.accuracy = static_cast<double>(correct_) / static_cast<double>(labelled_);
    return score;
  }

 private:
  std::vector<TensorView> Gather(std::span<const size_t> indices) {
    for (std::vector<std::byte>& buffer : buffers_) buffer.clear();
    for (const size_t index : indices) {
      const std::vector<TensorView> sample = samples_.sample(index);
      RequireArgument(sample.size() == tensors_.size(), "sample {} has {} tensors; expected {}",
                      index, sample.size(), tensors_.size());
      for (size_t i = 0; i < sample.size(); ++i) {
        const TensorInfo& info = tensors_[i];
        RequireArgument(
            sample[i].type == info.type &&
                sample[i].bytes.size() == ByteSize(info.type, Shape(info.shape).elements()),
            "sample {} has {}{} for '{}'; expected {}{}", index, sample[i].type, sample[i].shape,
            info.name, info.type, info.shape);
        buffers_[i].insert(buffers_[i].end(), sample[i].bytes.begin(), sample[i].bytes.end());
      }
    }
    std::vector<TensorView> batch;
    for (size_t i = 0; i < tensors_.size(); ++i) {
      batch.push_back({tensors_[i].type, tensors_[i].shape, buffers_[i]});
    }
    return batch;
  }

  void CountCorrect(const TensorView& target, size_t classes) {
    const auto best_of = [&](std::span<const float> rows, size_t row) {
      const std::span<const float> scores = rows.subspan(row * classes, classes);
      return std::ranges::max_element(scores) - scores.begin();
    };
    for (size_t row = 0; row < scores_.size() / classes; ++row) {
      const int64_t label = target.type == DataType::kInt32 ? target.As<int32_t>()[row]
                                                            : best_of(target.As<float>(), row);
      labelled_ += label >= 0;
      correct_ += label == best_of(scores_, row);
    }
  }

  Trainer& trainer_;
  const Dataset& samples_;
  std::vector<TensorInfo> tensors_;
  std::vector<std::vector<std::byte>> buffers_;
  std::vector<float> scores_;
  double loss_ = 0;
  size_t count_ = 0;
  size_t labelled_ = 0;
  size_t correct_ = 0;
};

std::vector<size_t> AllOf(const Dataset& samples) {
  RequireArgument(samples.size > 0, "there are no samples");
  std::vector<size_t> indices(samples.size);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

// Runs the batches of `indices` from number `first` on.
template <typename OnBatch>
Score RunBatches(Trainer& trainer, const Dataset& samples, std::span<const size_t> indices,
                 size_t first, bool update, const OnBatch& on_batch) {
  const auto size = static_cast<size_t>(trainer.options().batch_size);
  Scorer scorer(trainer, samples);
  for (size_t at = first * size; at < indices.size(); at += size) {
    scorer.Run(indices.subspan(at, std::min(size, indices.size() - at)), update);
    on_batch();
  }
  return scorer.score();
}

std::vector<Epoch> FitEpochs(Trainer& trainer, const Dataset& samples, const FitOptions& options) {
  constexpr uint64_t kSplitStream = 2;  // Those after it are for the epochs.
  RequireArgument(options.epochs > 0, "the number of epochs is {}; expected 1 or more",
                  options.epochs);
  RequireArgument(options.validation_split >= 0 && options.validation_split < 1,
                  "the validation split is {}; expected 0 to below 1", options.validation_split);
  const uint64_t seed = trainer.options().seed;
  std::vector<size_t> kept = AllOf(samples);
  const auto held_count = static_cast<size_t>(
      std::lround(options.validation_split * static_cast<double>(samples.size)));
  RequireArgument(held_count < samples.size, "the validation split leaves no sample to train on");
  if (held_count > 0) SeededRandom(seed, kSplitStream).Shuffle(kept);
  const std::vector<size_t> held(kept.end() - static_cast<ptrdiff_t>(held_count), kept.end());
  kept.resize(samples.size - held_count);
  std::ranges::sort(kept);

  std::error_code ignored;
  if (!options.checkpoint.empty() && std::filesystem::exists(options.checkpoint, ignored)) {
    trainer.LoadCheckpoint(options.checkpoint);
  }
  const auto batch_size = static_cast<size_t>(trainer.options().batch_size);
  const size_t steps = (kept.size() + batch_size - 1) / batch_size;
  const size_t total = steps + (held.size() + batch_size - 1) / batch_size;
  std::vector<Epoch> epochs;
  // Without a checkpoint, the epochs are whole ones that follow the steps made so far.
  const size_t earlier = options.checkpoint.empty() ? trainer.steps() : 0;
  const auto made = [&] { return trainer.steps() - earlier % steps; };
  while (made() / steps < earlier / steps + options.epochs) {
    const Stopwatch stopwatch;
    Epoch& epoch = epochs.emplace_back(Epoch{static_cast<int>(made() / steps + 1)});
    size_t done = made() % steps;
    const auto on_batch = [&] {
      if (options.on_batch) options.on_batch(++done, total);
    };
    std::vector<size_t> order = kept;
    if (options.shuffle) SeededRandom(seed, kSplitStream + epoch.number).Shuffle(order);
    epoch.training = RunBatches(trainer, samples, order, done, true, on_batch);
    if (!options.checkpoint.empty()) trainer.SaveCheckpoint(options.checkpoint);
    if (!held.empty()) epoch.validation = RunBatches(trainer, samples, held, 0, false, on_batch);
    epoch.seconds = stopwatch.ms() / 1000;
    if (options.on_epoch) options.on_epoch(epoch);
  }
  return epochs;
}

}  // namespace

std::vector<Epoch> Fit(Trainer& trainer, const Dataset& samples, const FitOptions& options) {
  return AtBoundary([&] { return FitEpochs(trainer, samples, options); });
}

Score Evaluate(Trainer& trainer, const Dataset& samples) {
  return AtBoundary([&] { return RunBatches(trainer, samples, AllOf(samples), 0, false, [] {}); });
}

}  // namespace circlet
