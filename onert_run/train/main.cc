// ONE's training program, as a client of the library that stands in for ONE's.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/stopwatch.h"
#include "graph/shape.h"
#include "nnfw/nnfw_experimental.h"
#include "nnfw/nnfw_internal.h"
#include "options.h"
#include "report.h"

namespace circlet::onert_run {
namespace {

constexpr const char* kUsage = R"(Usage: onert_train [options] MODEL_OR_PACKAGE
  --load_input:raw FILE        all the samples of input 0, then those of input 1, and so on
  --load_expected:raw FILE     the same for the outputs
  --epoch N                    default 5
  --batch_size N               these six override the settings of a circle+ file
  --learning_rate X
  --loss N                     1: mean squared error; 2: categorical cross-entropy
  --loss_reduction_type N      1: the mean over the batch; 2: the sum
  --optimizer N                1: SGD; 2: Adam
  --num_of_trainable_ops N     the last N operators; -1 is all, and the default
  --validation_split X         the last part of the data, which is only evaluated
  --metric N                   0: categorical accuracy
  --checkpoint FILE            start from this checkpoint
  --export_checkpoint FILE     write one after every step
  --export_circle FILE         write the trained model
  --export_circleplus FILE     write it with its training settings
  -m, --mem_poll               report the memory in use after each phase
  --version
)";

constexpr int kUnset = -2;

struct Arguments {
  std::string path, inputs, expected, checkpoint, export_checkpoint, circle, circle_plus, unused;
  int epochs = 5, metric = -1;
  int batch_size = kUnset, loss = kUnset, reduction = kUnset, optimizer = kUnset,
      trainable = kUnset;
  float learning_rate = kUnset, validation_split = 0;
  bool memory = false, version = false, help = false;
};

Option Real(const char* name, float& value) {
  return {name, 0, required_argument, [&value](const char* text) {
            char* end = nullptr;
            value = std::strtof(text, &end);
            RequireArgument(end != text && *end == '\0' && value >= 0,
                            "'{}' is not a number from 0 up", text);
          }};
}

Arguments Parse(int argc, char** argv) {
  Arguments a;
  const std::vector<std::string> paths =
      ParseOptions(argc, argv,
                   {Text("nnpackage", 0, a.path),
                    Text("modelfile", 0, a.path),
                    Text("load_input:raw", 0, a.inputs),
                    Text("load_expected:raw", 0, a.expected),
                    Number("epoch", 0, a.epochs, 0),
                    Number("batch_size", 0, a.batch_size, 1),
                    Real("learning_rate", a.learning_rate),
                    Number("loss", 0, a.loss, 1),
                    Number("loss_reduction_type", 0, a.reduction, 1),
                    Number("optimizer", 0, a.optimizer, 1),
                    Number("num_of_trainable_ops", 0, a.trainable, -1),
                    Real("validation_split", a.validation_split),
                    Number("metric", 0, a.metric, -1),
                    Text("checkpoint", 0, a.checkpoint),
                    Text("export_checkpoint", 0, a.export_checkpoint),
                    Text("export_circle", 0, a.circle),
                    Text("export_circleplus", 0, a.circle_plus),
                    Text("verbose_level", 'v', a.unused),
                    Text("output_sizes", 0, a.unused),
                    Flag("mem_poll", 'm', a.memory),
                    Flag("version", 0, a.version),
                    Flag("help", 'h', a.help)});
  if (a.help || a.version) return a;
  RequireArgument(paths.size() + !a.path.empty() == 1, "expected one model or package");
  if (a.path.empty()) a.path = paths[0];
  RequireArgument(!a.inputs.empty() && !a.expected.empty(),
                  "--load_input:raw and --load_expected:raw are both needed");
  RequireArgument(a.validation_split <= 1, "--validation_split is over 1");
  RequireArgument(a.metric <= 0 && std::max({a.loss, a.reduction, a.optimizer}) <= 2,
                  "there is no such metric, loss, reduction or optimizer");
  return a;
}

// A file of samples, for all the inputs or all the outputs.
class SampleFile {
 public:
  SampleFile(const std::string& path, std::vector<size_t> sample_bytes)
      : file_(path), sizes_(std::move(sample_bytes)) {
    size_t total = 0;
    for (const size_t size : sizes_) total += size;
    count_ = file_.bytes().size() / total;
    RequireArgument(count_ * total == file_.bytes().size(),
                    "{} has {} bytes; expected samples of {}", path, file_.bytes().size(), total);
  }

  size_t count() const { return count_; }
  size_t tensors() const { return sizes_.size(); }
  size_t sample_bytes(size_t tensor) const { return sizes_[tensor]; }
  const void* At(size_t tensor, size_t sample) const {
    size_t offset = sample * sizes_[tensor];
    for (size_t i = 0; i < tensor; ++i) offset += count_ * sizes_[i];
    return file_.bytes().data() + offset;
  }

 private:
  MappedFile file_;
  std::vector<size_t> sizes_;
  size_t count_ = 0;
};

class Job {
 public:
  explicit Job(const Arguments& arguments) : a_(arguments) {
    Check(nnfw_create_session(&session_));
  }
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() { nnfw_close_session(session_); }

  void Run() {
    Report report{.at_start = MemoryInUse()};
    report.load_ms =
        MillisecondsOf([&] { Check(nnfw_load_model_from_file(session_, a_.path.c_str())); });
    report.after_load = MemoryInUse();
    Configure();
    uint32_t input_count = 0, output_count = 0;
    Check(nnfw_input_size(session_, &input_count));
    Check(nnfw_output_size(session_, &output_count));
    report.prepare_ms = MillisecondsOf([&] { Check(nnfw_train_prepare(session_)); });
    report.after_prepare = MemoryInUse();
    if (!a_.checkpoint.empty())
      Check(nnfw_train_import_checkpoint(session_, a_.checkpoint.c_str()));
    const SampleFile inputs(a_.inputs, SampleBytes(input_count, nnfw_train_input_tensorinfo));
    const SampleFile expected(a_.expected,
                              SampleBytes(output_count, nnfw_train_expected_tensorinfo));
    const double execute_ms = MillisecondsOf([&] { RunEpochs(inputs, expected); });
    report.after_run = MemoryInUse();
    if (!a_.circle.empty()) Check(nnfw_train_export_circle(session_, a_.circle.c_str()));
    if (!a_.circle_plus.empty())
      Check(nnfw_train_export_circleplus(session_, a_.circle_plus.c_str()));
    std::printf(
        "===================================\nMODEL_LOAD   takes %.4f ms\nPREPARE      takes %.4f "
        "ms\n"
        "EXECUTE      takes %.4f ms\n===================================\n",
        report.load_ms, report.prepare_ms, execute_ms);
    if (a_.memory) report.PrintMemory();
  }

 private:
  void Check(NNFW_STATUS status) const {
    if (status == NNFW_STATUS_NO_ERROR) return;
    char message[4096] = "the call failed";
    nnfw_get_last_error_message(session_, message, sizeof(message));
    Throw(ErrorCode::kRunFailed, message);
  }

  void Configure() {
    Check(nnfw_set_available_backends(session_, "train"));
    const NNFW_STATUS status = nnfw_train_get_traininfo(session_, &info_);
    if (a_.trainable == kUnset || status != NNFW_STATUS_INVALID_STATE) Check(status);
    if (info_.batch_size == 0) info_ = {.num_of_trainable_ops = NNFW_TRAIN_TRAINABLE_ALL};
    const auto take = []<typename T>(auto given, T& setting) {
      if (given != kUnset) setting = static_cast<T>(given);
    };
    take(a_.batch_size, info_.batch_size);
    take(a_.learning_rate, info_.learning_rate);
    take(a_.loss, info_.loss_info.loss);
    take(a_.reduction, info_.loss_info.reduction_type);
    take(a_.optimizer, info_.opt);
    take(a_.trainable, info_.num_of_trainable_ops);
    Check(nnfw_train_set_traininfo(session_, &info_));
    std::printf(
        "== training parameter ==\n- learning_rate   = %g\n- batch_size      = %u\n"
        "- loss_info       = {loss = %s, reduction = %s}\n- optimizer       = %s\n"
        "- num_of_trainable_ops = %d\n========================\n",
        info_.learning_rate, info_.batch_size,
        info_.loss_info.loss == NNFW_TRAIN_LOSS_MEAN_SQUARED_ERROR ? "mean squared error"
                                                                   : "categorical crossentropy",
        info_.loss_info.reduction_type == NNFW_TRAIN_LOSS_REDUCTION_SUM ? "sum"
                                                                        : "sum over batch size",
        info_.opt == NNFW_TRAIN_OPTIMIZER_SGD ? "sgd" : "adam", info_.num_of_trainable_ops);
  }

  std::vector<size_t> SampleBytes(uint32_t count,
                                  decltype(nnfw_train_input_tensorinfo) describe) const {
    std::vector<size_t> sizes;
    for (uint32_t i = 0; i < count; ++i) {
      nnfw_tensorinfo info{};
      Check(describe(session_, i, &info));
      RequireSupported(
          info.dtype == NNFW_TYPE_TENSOR_FLOAT32 || info.dtype == NNFW_TYPE_TENSOR_INT32,
          "input {} is neither float32 nor int32", i);
      sizes.push_back(Shape(std::vector<int64_t>(info.dims, info.dims + info.rank)).elements() * 4 /
                      info_.batch_size);
    }
    return sizes;
  }

  void RunEpochs(const SampleFile& inputs, const SampleFile& expected) {
    RequireArgument(inputs.count() == expected.count(),
                    "there are {} inputs and {} expected values", inputs.count(), expected.count());
    const size_t count = inputs.count();
    const auto kept = static_cast<size_t>(static_cast<float>(count) * (1 - a_.validation_split));
    for (const size_t part : {kept, count - kept}) {
      RequireArgument(count > 0 && (part == 0 || part >= info_.batch_size),
                      "{} samples do not fill a batch of {}", part, info_.batch_size);
    }
    for (uint32_t i = 0; i < expected.tensors(); ++i) {
      std::vector<float>& output =
          outputs_.emplace_back(expected.sample_bytes(i) / 4 * info_.batch_size);
      Check(nnfw_train_set_output(session_, i, NNFW_TYPE_TENSOR_FLOAT32, output.data(),
                                  output.size() * 4));
    }
    for (int epoch = 1; epoch <= a_.epochs; ++epoch) {
      const Stopwatch stopwatch;
      const std::string scores = RunPart(inputs, expected, 0, kept, true);
      const double ms =
          stopwatch.ms() / static_cast<double>(std::max<size_t>(kept / info_.batch_size, 1));
      std::printf("Epoch %d/%d - time: %.3fms/step%s%s\n", epoch, a_.epochs, ms, scores.c_str(),
                  RunPart(inputs, expected, kept, count, false).c_str());
      std::fflush(stdout);
    }
  }

  // The means over the whole batches of samples [first, end), as they are printed.
  std::string RunPart(const SampleFile& inputs, const SampleFile& expected, size_t first,
                      size_t end, bool update) {
    const size_t batch = info_.batch_size;
    const size_t steps = (end - first) / batch;
    if (steps == 0) return "";
    std::vector<double> losses(outputs_.size()), hits(outputs_.size());
    for (size_t at = first; at + batch <= end; at += batch) {
      for (uint32_t i = 0; i < inputs.tensors(); ++i)
        Check(nnfw_train_set_input(session_, i, inputs.At(i, at), nullptr));
      for (uint32_t i = 0; i < outputs_.size(); ++i)
        Check(nnfw_train_set_expected(session_, i, expected.At(i, at), nullptr));
      Check(nnfw_train(session_, update));
      if (update && !a_.export_checkpoint.empty())
        Check(nnfw_train_export_checkpoint(session_, a_.export_checkpoint.c_str()));
      for (uint32_t i = 0; i < outputs_.size(); ++i) {
        float loss = 0;
        Check(nnfw_train_get_loss(session_, i, &loss));
        losses[i] += loss / static_cast<double>(steps);
        const size_t classes = outputs_[i].size() / batch;
        const auto best = [&](const float* row) {
          return std::max_element(row, row + classes) - row;
        };
        for (size_t n = 0; n < batch; ++n) {
          const bool hit = best(&outputs_[i][n * classes]) ==
                           best(static_cast<const float*>(expected.At(i, at + n)));
          hits[i] += hit / static_cast<double>(steps * batch);
        }
      }
    }
    const auto text = [&](const char* name, const std::vector<double>& values) {
      std::string line = Format(" - {}{}:", update ? "" : "val_", name);
      for (size_t i = 0; i < values.size(); ++i) line += Format(" [{}] {:.4f}", i, values[i]);
      return line;
    };
    return text("loss", losses) + (a_.metric == 0 ? text("categorical_accuracy", hits) : "");
  }

  const Arguments& a_;
  nnfw_session* session_ = nullptr;
  nnfw_train_info info_;
  std::vector<std::vector<float>> outputs_;
};

}  // namespace
}  // namespace circlet::onert_run

int main(int argc, char** argv) {
  using namespace circlet::onert_run;
  int failure = 1;  // As in ONE: 1 for the arguments, and 255 after those.
  try {
    const Arguments arguments = Parse(argc, argv);
    failure = 255;
    uint32_t version = 0;
    nnfw_query_info_u32(nullptr, NNFW_INFO_ID_VERSION, &version);
    if (arguments.help) {
      std::fputs(kUsage, stdout);
    } else if (arguments.version) {
      std::printf("onert_train (nnfw runtime: v%u.%u.%u)\n", version >> 24, version >> 8 & 0xffff,
                  version & 0xff);
    } else {
      Job(arguments).Run();
    }
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "onert_train: %s\n", error.what());
    return failure;
  }
}
