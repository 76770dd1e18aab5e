// ONE's program for running and timing a model, on the nnfw API.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "arguments.h"
#include "arrays.h"
#include "base/error.h"
#include "base/function.h"
#include "base/mapped_file.h"
#include "base/output_files.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "nnfw/nnfw_experimental.h"
#include "nnfw/nnfw_internal.h"
#include "report.h"

namespace circlet::onert_run {
namespace {

constexpr int kBadArguments = 1;
constexpr int kFailed = 255;

struct CallFailed {};  // The library has printed the cause.

void Check(NNFW_STATUS status) {
  if (status != NNFW_STATUS_NO_ERROR) throw CallFailed();
}

double MillisecondsOfCall(FunctionRef<NNFW_STATUS()> call) {
  return MillisecondsOf([&] { Check(call()); });
}

class Program {
 public:
  explicit Program(const Arguments& arguments) : arguments_(arguments) {
    Check(nnfw_create_session(&session_));
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() { nnfw_close_session(session_); }

  void Run() {
    const bool package = std::filesystem::is_directory(arguments_.path);
    std::printf("%s Filename %s\n", package ? "Package" : "Model",
                Printable(arguments_.path).c_str());
    report_.at_start = Poll();
    report_.load_ms = MillisecondsOfCall(
        [&] { return nnfw_load_model_from_file(session_, arguments_.path.c_str()); });
    report_.after_load = Poll();
    Configure();
    Prepare();
    BindInputs();
    if (!arguments_.output_sizes.empty()) BindOutputs();
    Repeat("warmup", arguments_.warmup_runs);
    report_.run_ms = Repeat("run", arguments_.runs);
    report_.after_run = Poll();
    WriteFiles();
    report_.PrintTimes();
    if (arguments_.memory) report_.PrintMemory();
  }

 private:
  Memory Poll() const { return arguments_.memory ? MemoryInUse() : Memory{}; }

  void Configure() {
    if (!arguments_.signature.empty()) {
      Check(nnfw_configure_signature(session_, arguments_.signature.c_str()));
    }
    uint32_t inputs = 0;
    uint32_t outputs = 0;
    Check(nnfw_input_size(session_, &inputs));
    Check(nnfw_output_size(session_, &outputs));
    inputs_.resize(inputs);
    outputs_.resize(outputs);
    for (uint32_t i = 0; i < inputs; ++i) {
      nnfw_tensorinfo& info = inputs_[i].info;
      Check(nnfw_input_tensorinfo(session_, i, &info));
      std::replace(info.dims, info.dims + info.rank, -1, 1);
      if (!arguments_.force_float) continue;
      info.dtype = NNFW_TYPE_TENSOR_FLOAT32;
      Check(nnfw_set_input_type(session_, i, info.dtype));
    }
    for (uint32_t i = 0; arguments_.force_float && i < outputs; ++i) {
      Check(nnfw_set_output_type(session_, i, NNFW_TYPE_TENSOR_FLOAT32));
    }
    if (arguments_.load.empty()) return;
    loaded_ = inputs_;
    ReadHdf5(arguments_.load, loaded_);
  }

  void Resize(const Shapes& shapes, bool as_loaded) {
    for (size_t i = 0; as_loaded && i < loaded_.size(); ++i) inputs_[i].info = loaded_[i].info;
    for (const auto& [index, dims] : shapes) {
      RequireArgument(index < inputs_.size(), "there is no input {}", index);
      SetShape(inputs_[index].info, dims);
    }
    for (uint32_t i = 0; i < inputs_.size(); ++i) {
      Check(nnfw_set_input_tensorinfo(session_, i, &inputs_[i].info));
    }
  }

  void Prepare() {
    Resize(arguments_.prepare_shapes, arguments_.prepare_with_file_shapes);
    if (arguments_.output_sizes.empty()) {
      Check(nnfw_set_prepare_config(session_, NNFW_ENABLE_INTERNAL_OUTPUT_ALLOC, nullptr));
    }
    report_.prepare_ms = MillisecondsOfCall([&] { return nnfw_prepare(session_); });
    report_.after_prepare = Poll();
    if (!arguments_.signature.empty()) {
      Check(nnfw_set_signature_run(session_, arguments_.signature.c_str()));
    }
    Resize(arguments_.run_shapes, arguments_.run_with_file_shapes);
  }

  void BindInputs() {
    for (uint32_t i = 0; i < inputs_.size(); ++i) {
      Array& input = inputs_[i];
      const size_t bytes = ByteCount(input.info);
      std::string source = arguments_.load;
      if (!arguments_.load_raw.empty()) {
        source = Format("{}.{}", arguments_.load_raw, i);
        input.bytes = AsText(MappedFile(source).bytes());
      } else {
        input.bytes = loaded_.empty() ? std::string(bytes, '\0') : std::move(loaded_[i].bytes);
      }
      RequireArgument(input.bytes.size() == bytes, "{}: input {} takes {} bytes, but there are {}",
                      source, i, bytes, input.bytes.size());
      Check(nnfw_set_input(session_, i, input.info.dtype, input.bytes.data(), bytes));
    }
  }

  void BindOutputs() {
    const std::map<uint32_t, size_t>& sizes = arguments_.output_sizes;
    RequireArgument(sizes.rbegin()->first < outputs_.size(), "there is no output {}",
                    sizes.rbegin()->first);
    for (uint32_t i = 0; i < outputs_.size(); ++i) {
      Array& output = outputs_[i];
      Check(nnfw_output_tensorinfo(session_, i, &output.info));
      output.bytes.resize(sizes.contains(i) ? sizes.at(i) : ByteCount(output.info));
      Check(nnfw_set_output(session_, i, output.info.dtype, output.bytes.data(),
                            output.bytes.size()));
    }
  }

  std::vector<double> Repeat(const char* kind, int count) {
    std::vector<double> times;
    for (int i = 0; i < count; ++i) {
      if (has_run_) std::this_thread::sleep_for(std::chrono::microseconds(arguments_.delay_us));
      if (arguments_.random_input() && !(has_run_ && arguments_.fixed_input)) {
        for (Array& input : inputs_) FillRandomly(input);
      }
      times.push_back(MillisecondsOfCall([&] { return nnfw_run(session_); }));
      has_run_ = true;
      if (arguments_.verbosity > 0)
        std::printf("... %s %d takes %.3f ms\n", kind, i + 1, times.back());
    }
    return times;
  }

  void FetchOutputs() {
    for (uint32_t i = 0; i < outputs_.size(); ++i) {
      Array& output = outputs_[i];
      const void* values = output.bytes.data();
      Check(arguments_.output_sizes.empty() ? nnfw_get_output(session_, i, &output.info, &values)
                                            : nnfw_output_tensorinfo(session_, i, &output.info));
      output.bytes = std::string_view(static_cast<const char*>(values), ByteCount(output.info));
    }
    for (const auto& [index, dims] : arguments_.output_shapes) {
      RequireArgument(index < outputs_.size(), "there is no output {}", index);
      SetShape(outputs_[index].info, dims);
      RequireArgument(ByteCount(outputs_[index].info) == outputs_[index].bytes.size(),
                      "--output_shape changes the size of output {}", index);
    }
  }

  void WriteFiles() {
    if (!arguments_.dump.empty() || !arguments_.dump_raw.empty()) FetchOutputs();
    OutputFiles files;
    std::vector<std::string> read = {arguments_.path, arguments_.load};
    std::error_code not_a_folder;
    for (const auto& entry : std::filesystem::directory_iterator(arguments_.path, not_a_folder)) {
      const std::string extension = entry.path().extension();
      if (extension == ".tflite" || extension == ".circle") read.push_back(entry.path());
    }
    for (size_t i = 0; !arguments_.load_raw.empty() && i < inputs_.size(); ++i) {
      read.push_back(Format("{}.{}", arguments_.load_raw, i));
    }
    const auto add = [&](const std::string& path, std::string_view contents) {
      RequireNotAmong(path, read);
      files.Add(path, contents);
    };
    const auto add_raw = [&](const std::string& prefix, const std::vector<Array>& arrays) {
      for (size_t i = 0; !prefix.empty() && i < arrays.size(); ++i) {
        add(Format("{}.{}", prefix, i), arrays[i].bytes);
      }
    };
    add_raw(arguments_.dump_input_raw, inputs_);
    add_raw(arguments_.dump_raw, outputs_);
    if (!arguments_.dump.empty()) add(arguments_.dump, EncodeHdf5(outputs_));
    if (arguments_.write_report) {
      const char* backends = std::getenv("BACKENDS");
      const std::string backend = backends != nullptr && *backends != '\0' ? backends : "cpu";
      const std::string model = std::filesystem::canonical(arguments_.path).filename();
      files.Add(Format("onert_run-{}-{}.csv", model, backend), report_.Csv(model, backend));
    }
    files.Commit();
  }

  const Arguments& arguments_;
  nnfw_session* session_ = nullptr;
  std::vector<Array> inputs_;
  std::vector<Array> loaded_;  // From the HDF5 file.
  std::vector<Array> outputs_;
  Report report_;
  bool has_run_ = false;
};

void PrintVersion() {
  uint32_t version = 0;
  Check(nnfw_query_info_u32(nullptr, NNFW_INFO_ID_VERSION, &version));
  std::printf("onert_run (nnfw runtime: v%u.%u.%u)\n", version >> 24, version >> 8 & 0xffff,
              version & 0xff);
}

int Main(int argc, char** argv) {
  int status_on_error = kBadArguments;
  try {
    const Arguments arguments = ParseArguments(argc, argv);
    status_on_error = kFailed;
    if (arguments.help) {
      std::fputs(kUsage, stdout);
    } else if (arguments.version) {
      PrintVersion();
    } else {
      Program(arguments).Run();
    }
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "onert_run: %s\n", error.what());
  } catch (const CallFailed&) {
    return kFailed;
  }
  return status_on_error;
}

}  // namespace
}  // namespace circlet::onert_run

int main(int argc, char** argv) { return circlet::onert_run::Main(argc, argv); }
