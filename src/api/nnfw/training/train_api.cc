// nnfw_train_*, over a Trainer.

#include <algorithm>
#include <filesystem>
#include <optional>

#include "api/cpp/internals.h"
#include "base/mapped_file.h"
#include "formats/tflite/writer.h"
#include "nnfw/nnfw_experimental.h"
#include "nnfw/nnfw_internal.h"
#include "session.h"
#include "training/files.h"
#include "training/settings.h"

namespace circlet::nnfw {

class Training {
 public:
  explicit Training(const Model& model) : model_(model) {}

  int node_count() const { return static_cast<int>(model_.subgraph(0).nodes.size()); }

  // Those that the caller gave, or else the file's.
  std::optional<TrainOptions>& settings() {
    for (const Metadata& entry : Internals::GraphOf(model_).metadata) {
      if (!settings_ && entry.name == kSettingsEntry) settings_ = ParseSettings(entry.bytes);
    }
    return settings_;
  }
  void Set(const nnfw_train_info& info) { settings_ = SettingsOf(info, node_count()); }

  void Prepare(nnfw_session& session) {
    RequireArgument(settings().has_value(), "there are no settings; call nnfw_train_set_traininfo");
    RequireArgument(session.config.Text("BACKENDS").find("train") != std::string::npos,
                    "training needs nnfw_set_available_backends(session, \"train\")");
    Config config = session.config;
    config.Set("BACKENDS", "cpu");
    settings_->compile = CompileOptionsOf(config, model_);
    settings_->compile.custom_ops = session.custom_ops;
    for (const TensorInfo& input : model_.inputs()) {
      RequireArgument(!input.shape.empty() && input.shape[0] == 1,
                      "input '{}' has shape {}; expected a batch of 1", input.name, input.shape);
    }
    trainer_.emplace(model_, *settings_);
    tensors_ = trainer_->inputs();
    tensors_.insert(tensors_.end(), trainer_->targets().begin(), trainer_->targets().end());
    std::vector<std::vector<int64_t>> shapes;
    for (TensorInfo& tensor : tensors_) {
      RequireSupported(!tensor.shape.empty(), "'{}' has no batch axis", tensor.name);
      tensor.shape[0] *= settings_->batch_size;
      shapes.push_back(Shape(tensor.shape).ToVector());
    }
    batch_.resize(tensors_.size());
    outputs_.resize(trainer_->outputs().size());
    session.BeginTraining(shapes);
  }

  // `side` picks the inputs or the targets.
  size_t Position(Side side, uint32_t index) const {
    const bool is_input = side.member == kInputs.member;
    const size_t count = is_input ? trainer_->inputs().size() : outputs_.size();
    RequireArgument(index < count, "there is no {} {}: the model has {}", side.name, index, count);
    return is_input ? index : trainer_->inputs().size() + index;
  }

  nnfw_tensorinfo Info(size_t position) const {
    return InfoOf(tensors_[position].type, tensors_[position].shape);
  }

  void SetBuffer(size_t position, const void* buffer, const nnfw_tensorinfo* info) {
    const TensorInfo& tensor = tensors_[position];
    const int64_t elements = Shape(tensor.shape).elements();
    if (info != nullptr) {
      RequireArgument(info->rank >= 0 && info->rank <= NNFW_MAX_RANK, "the rank is {}", info->rank);
      const Shape given = std::vector<int64_t>(info->dims, info->dims + info->rank);
      RequireArgument(info->dtype == Info(position).dtype && given.elements() == elements,
                      "the buffer for '{}' has shape {} or another type; expected {}{}",
                      tensor.name, given, tensor.type, tensor.shape);
    }
    batch_[position] = {tensor.type,
                        tensor.shape,
                        {static_cast<const std::byte*>(buffer), ByteSize(tensor.type, elements)}};
  }

  void SetOutput(uint32_t index, void* buffer, size_t length) {
    RequireArgument(buffer != nullptr || length == 0, "the buffer is null, but its length is {}",
                    length);
    const auto elements =
        static_cast<size_t>(Shape(tensors_[Position(kOutputs, index)].shape).elements());
    outputs_[index] = {static_cast<float*>(buffer),
                       length / sizeof(float) >= elements ? elements : 0};
  }

  void Run(bool update) {
    for (size_t i = 0; i < batch_.size(); ++i) {
      RequireArgument(!batch_[i].bytes.empty(), "the {} '{}' was not set",
                      i < trainer_->inputs().size() ? "input" : "expected value of",
                      tensors_[i].name);
    }
    RequireArgument(update || std::ranges::none_of(outputs_, &std::span<float>::empty),
                    "an output has no buffer, or too small a one");
    update ? trainer_->Step(batch_, outputs_) : trainer_->Evaluate(batch_, outputs_);
  }

  float LossOf(uint32_t index) const {
    Position(kOutputs, index);
    return trainer_->losses()[index];
  }

  std::string Circle(bool with_settings) const {
    Graph graph = Internals::GraphOf(trainer_->ToModel());
    const std::string entry = EncodeSettings(*settings_);
    if (with_settings) {
      std::erase_if(graph.metadata, [](const Metadata& m) { return m.name == kSettingsEntry; });
      graph.metadata.push_back({std::string(kSettingsEntry), std::as_bytes(std::span(entry))});
    }
    return WriteFlatBufferModel(graph, FileFormat::kCircle);
  }

  std::string CheckpointFile() const {
    const bool adam = settings_->optimizer == Optimizer::kAdam;
    Checkpoint checkpoint{std::vector<std::vector<Bytes>>(adam ? 3 : 1),
                          static_cast<uint32_t>(trainer_->steps())};
    for (const Entry& entry : Entries()) {
      for (size_t block = 0; block < checkpoint.blocks.size(); ++block) {
        checkpoint.blocks[block].push_back(entry.Part(block));
      }
    }
    return EncodeCheckpoint(checkpoint);
  }

  void Import(Bytes file) {
    const Checkpoint checkpoint = ParseCheckpoint(file);
    RequireArgument((checkpoint.blocks.size() == 3) == (settings_->optimizer == Optimizer::kAdam),
                    "the checkpoint is for another optimizer");
    std::vector<Entry> entries = Entries();
    RequireArgument(checkpoint.blocks[0].size() == entries.size(),
                    "the checkpoint is for another model: it has {} tensors, not {}",
                    checkpoint.blocks[0].size(), entries.size());
    // Frozen weights are restored too, which takes compiling the model again.
    Graph graph = Internals::GraphOf(model_);
    bool frozen_differ = false;
    for (size_t i = 0; i < entries.size(); ++i) {
      for (size_t block = 0; block < checkpoint.blocks.size(); ++block) {
        const size_t size = checkpoint.blocks[block][i].size();
        RequireArgument(size == entries[i].Part(0).size() || (block > 0 && size == 0),
                        "the checkpoint is for another model: its tensor {} has another size", i);
      }
      if (entries[i].trained || std::ranges::equal(entries[i].frozen, checkpoint.blocks[0][i]))
        continue;
      Tensor& tensor = graph.subgraphs[0].tensors[entries[i].tensor];
      RequireArgument(tensor.type.dtype == DataType::kFloat32,
                      "the checkpoint is for another model: '{}' differs", tensor.name);
      tensor.data = graph.Keep(AlignedBytes::CopyOf(checkpoint.blocks[0][i]));
      frozen_differ = true;
    }
    if (frozen_differ) {
      const Model model = Internals::ModelOf(std::move(graph));
      Trainer trainer(model, *settings_);
      RequireSupported(
          trainer.parameters().size() == trainer_->parameters().size(),
          "with the checkpoint's frozen weights, the model has other weights to train");
      trainer_ = std::move(trainer);
      model_ = model;
      entries = Entries();
    }
    for (size_t block = 0; block < checkpoint.blocks.size(); ++block) {
      for (size_t i = 0; i < entries.size(); ++i) {
        if (entries[i].trained == nullptr) continue;
        const std::span<std::byte> own = entries[i].TrainedPart(block);
        std::ranges::fill(own, std::byte{0});
        std::ranges::copy(checkpoint.blocks[block][i], own.begin());
      }
    }
    trainer_->set_steps(checkpoint.steps);
  }

 private:
  // One tensor of a checkpoint.
  struct Entry {
    int tensor;
    Bytes frozen;
    const Parameter* trained;

    std::span<std::byte> TrainedPart(size_t block) const {
      return std::as_writable_bytes(block == 0 ? trained->values : trained->moments[block - 1]);
    }
    Bytes Part(size_t block) const {
      return trained != nullptr ? TrainedPart(block) : block == 0 ? frozen : Bytes();
    }
  };

  // Parameters that are not constants of the main subgraph, in models that ONE cannot train,
  // follow.
  std::vector<Entry> Entries() const {
    const Subgraph& main = Internals::GraphOf(model_).subgraphs[0];
    std::vector<bool> is_constant;
    for (const Tensor& tensor : main.tensors) is_constant.push_back(tensor.constant());
    std::vector<Entry> entries;
    for (const int id : CheckpointOrder(static_cast<int>(is_constant.size()), main.inputs[0],
                                        main.outputs[0], is_constant)) {
      entries.push_back({id, main.tensors[id].data, nullptr});
    }
    for (const Parameter& parameter : trainer_->parameters()) {
      const int id = parameter.subgraph == 0 ? parameter.tensor : kAbsent;
      const auto entry = std::ranges::find(entries, id, &Entry::tensor);
      if (id != kAbsent && entry != entries.end()) {
        entry->trained = &parameter;
      } else {
        entries.push_back({kAbsent, {}, &parameter});
      }
    }
    return entries;
  }

  Model model_;
  std::optional<TrainOptions> settings_;
  std::optional<Trainer> trainer_;
  std::vector<TensorInfo> tensors_;  // The inputs and then the targets, for a whole batch.
  std::vector<TensorView> batch_;
  std::vector<std::span<float>> outputs_;
};

namespace {

// Checks `pointer` before the state, as ONE does.
template <typename Body>
NNFW_STATUS CallTraining(nnfw_session* session, const char* function, unsigned states,
                         const void* pointer, const Body& body) {
  return Call(session, function, kAnyState, [&] {
    NotNull(pointer, "an argument");
    session->RequireState(states);
    if (!session->training) session->training = std::make_shared<Training>(session->model());
    body(*session->training);
  });
}

void Export(const nnfw_session& session, const char* path, std::string_view contents) {
  const std::filesystem::path folder = std::filesystem::absolute(path).parent_path();
  RequireArgument(std::filesystem::is_directory(folder), "there is no folder {}", folder.string());
  session.Write(path, contents);
}

}  // namespace
}  // namespace circlet::nnfw

using namespace circlet;        // NOLINT(google-build-using-namespace): the API has no namespace.
using namespace circlet::nnfw;  // NOLINT(google-build-using-namespace)

NNFW_STATUS nnfw_train_get_traininfo(nnfw_session* session, nnfw_train_info* info) {
  return CallTraining(session, __func__, kHasModel, session, [&](Training& training) {
    *NotNull(info, "info") = {0, 0, {}, {}, NNFW_TRAIN_TRAINABLE_NONE};
    if (training.settings()) *info = InfoOf(*training.settings(), training.node_count());
    if (info->num_of_trainable_ops != NNFW_TRAIN_TRAINABLE_INCORRECT_STATE) return;
    throw Refusal(NNFW_STATUS_INVALID_STATE, "the trainable operations are not the last ones");
  });
}

NNFW_STATUS nnfw_train_set_traininfo(nnfw_session* session, const nnfw_train_info* info) {
  return CallTraining(session, __func__, kLoaded, session,
                      [&](Training& training) { training.Set(*NotNull(info, "info")); });
}

NNFW_STATUS nnfw_train_prepare(nnfw_session* session) {
  return CallTraining(session, __func__, kLoaded, session,
                      [&](Training& training) { training.Prepare(*session); });
}

NNFW_STATUS nnfw_train_input_tensorinfo(nnfw_session* session, uint32_t index,
                                        nnfw_tensorinfo* info) {
  return CallTraining(session, __func__, kTraining, session, [&](Training& training) {
    *NotNull(info, "info") = training.Info(training.Position(kInputs, index));
  });
}

NNFW_STATUS nnfw_train_expected_tensorinfo(nnfw_session* session, uint32_t index,
                                           nnfw_tensorinfo* info) {
  return CallTraining(session, __func__, kTraining, session, [&](Training& training) {
    *NotNull(info, "info") = training.Info(training.Position(kOutputs, index));
  });
}

NNFW_STATUS nnfw_train_set_input(nnfw_session* session, uint32_t index, const void* input,
                                 const nnfw_tensorinfo* info) {
  return CallTraining(session, __func__, kTraining, input, [&](Training& training) {
    training.SetBuffer(training.Position(kInputs, index), input, info);
  });
}

NNFW_STATUS nnfw_train_set_expected(nnfw_session* session, uint32_t index, const void* expected,
                                    const nnfw_tensorinfo* info) {
  return CallTraining(session, __func__, kTraining, expected, [&](Training& training) {
    training.SetBuffer(training.Position(kOutputs, index), expected, info);
  });
}

NNFW_STATUS nnfw_train_set_output(nnfw_session* session, uint32_t index, NNFW_TYPE, void* buffer,
                                  size_t length) {
  return CallTraining(session, __func__, kTraining, session,
                      [&](Training& training) { training.SetOutput(index, buffer, length); });
}

NNFW_STATUS nnfw_train(nnfw_session* session, bool update_weights) {
  return CallTraining(session, __func__, kTraining, session, [&](Training& training) {
    training.Run(update_weights);
    session->NoteTrained();
  });
}

NNFW_STATUS nnfw_train_get_loss(nnfw_session* session, uint32_t index, float* loss) {
  return CallTraining(session, __func__, kTrained, loss,
                      [&](Training& training) { *loss = training.LossOf(index); });
}

NNFW_STATUS nnfw_train_export_circle(nnfw_session* session, const char* path) {
  return CallTraining(session, __func__, kTrained, path,
                      [&](Training& training) { Export(*session, path, training.Circle(false)); });
}

NNFW_STATUS nnfw_train_export_circleplus(nnfw_session* session, const char* path) {
  return CallTraining(session, __func__, kTraining, path,
                      [&](Training& training) { Export(*session, path, training.Circle(true)); });
}

NNFW_STATUS nnfw_train_export_checkpoint(nnfw_session* session, const char* path) {
  return CallTraining(session, __func__, kTrained, path, [&](Training& training) {
    Export(*session, path, training.CheckpointFile());
  });
}

NNFW_STATUS nnfw_train_import_checkpoint(nnfw_session* session, const char* path) {
  return CallTraining(session, __func__, kTraining, path, [&](Training& training) {
    const MappedFile file(path);
    try {
      training.Import(file.bytes());
    } catch (const Error&) {
      RethrowAt(path);
    }
  });
}
