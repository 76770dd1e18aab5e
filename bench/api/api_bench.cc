// Usage: api_bench MODEL...
// What the C libraries add to a run. The APIs take turns, and each is given as the median of
// its time less the C++ API's in the same turn, which cancels the machine's changes of pace.

#include <cstdio>
#include <functional>
#include <memory>

#include "base/stopwatch.h"
#include "circlet/circlet.h"
#include "litert/c/litert_compiled_model.h"
#include "litert/c/litert_model.h"
#include "litert/c/litert_options.h"
#include "litert/c/litert_tensor_buffer.h"
#include "nnfw/nnfw.h"
#include "tensorflow/lite/c/c_api.h"

namespace {

using circlet::Median;
using Run = std::function<void()>;

// Where a session's memory happens to lie moves its time by a few percent, so several are tried.
constexpr int kSessions = 6;
constexpr double kMsPerSession = 300;

void Check(int status) {
  if (status != 0) throw std::runtime_error("a call failed");
}

Run ThroughCpp(const char* path) {
  const circlet::CompiledModel model(circlet::Model::Load(path));
  return [session = std::make_shared<circlet::Session>(model)] { session->Run(); };
}

Run ThroughNnfw(const char* path) {
  nnfw_session* session = nullptr;
  Check(nnfw_create_session(&session));
  const std::shared_ptr<nnfw_session> owner(session, nnfw_close_session);
  Check(nnfw_load_model_from_file(session, path));
  Check(nnfw_prepare(session));
  // An idle session's buffers serve as the caller's.
  const auto idle =
      std::make_shared<circlet::Session>(circlet::CompiledModel(circlet::Model::Load(path)));
  nnfw_tensorinfo info{};
  for (uint32_t i = 0; i < idle->input_count(); ++i) {
    const std::span<std::byte> bytes = idle->input(i).bytes;
    Check(nnfw_input_tensorinfo(session, i, &info));
    Check(nnfw_set_input(session, i, info.dtype, bytes.data(), bytes.size()));
  }
  for (uint32_t i = 0; i < idle->output_count(); ++i) {
    const std::span<const std::byte> bytes = idle->output(i).bytes;
    Check(nnfw_output_tensorinfo(session, i, &info));
    Check(nnfw_set_output(session, i, info.dtype, const_cast<std::byte*>(bytes.data()),
                          bytes.size()));
  }
  return [owner, idle] { Check(nnfw_run(owner.get())); };
}

Run ThroughTfLite(const char* path) {
  TfLiteModel* model = TfLiteModelCreateFromFile(path);
  const std::shared_ptr<TfLiteInterpreter> interpreter(TfLiteInterpreterCreate(model, nullptr),
                                                       TfLiteInterpreterDelete);
  TfLiteModelDelete(model);
  Check(TfLiteInterpreterAllocateTensors(interpreter.get()));
  return [interpreter] { Check(TfLiteInterpreterInvoke(interpreter.get())); };
}

Run ThroughLiteRt(const char* path) {
  LiteRtModel model = nullptr;
  LiteRtOptions options = nullptr;
  LiteRtCompiledModel compiled = nullptr;
  Check(LiteRtCreateModelFromFile(nullptr, path, &model));
  Check(LiteRtCreateOptions(&options));
  Check(LiteRtSetOptionsHardwareAccelerators(options, kLiteRtHwAcceleratorCpu));
  Check(LiteRtCreateCompiledModel(nullptr, model, options, &compiled));
  LiteRtDestroyOptions(options);
  LiteRtDestroyModel(model);
  std::vector<std::shared_ptr<void>> owners = {
      std::shared_ptr<LiteRtCompiledModelT>(compiled, LiteRtDestroyCompiledModel)};
  const auto buffers = [&](auto requirements_of, size_t count) {
    const LiteRtRankedTensorType scalar = {kLiteRtElementTypeUInt8};  // Only the size counts.
    std::vector<LiteRtTensorBuffer> made(count);
    for (size_t i = 0; i < count; ++i) {
      LiteRtTensorBufferRequirements requirements = nullptr;
      Check(requirements_of(compiled, 0, i, &requirements));
      Check(LiteRtCreateManagedTensorBufferFromRequirements(nullptr, &scalar, requirements,
                                                            &made[i]));
      owners.push_back(std::shared_ptr<LiteRtTensorBufferT>(made[i], LiteRtDestroyTensorBuffer));
    }
    return made;
  };
  const circlet::Model declared = circlet::Model::Load(path);
  auto inputs = buffers(LiteRtGetCompiledModelInputBufferRequirements, declared.inputs().size());
  auto outputs = buffers(LiteRtGetCompiledModelOutputBufferRequirements, declared.outputs().size());
  return [owners, compiled, inputs, outputs]() mutable {
    Check(LiteRtRunCompiledModel(compiled, 0, inputs.size(), inputs.data(), outputs.size(),
                                 outputs.data()));
  };
}

// Of a run that follows another, so that the caches hold its own weights.
double WarmMilliseconds(const Run& run) {
  run();
  return circlet::MillisecondsOf(run);
}

void Compare(const char* path) {
  std::vector<double> cpp, added[3];
  for (int i = 0; i < kSessions; ++i) {
    const Run plain = ThroughCpp(path);
    const Run others[] = {ThroughNnfw(path), ThroughTfLite(path), ThroughLiteRt(path)};
    for (double spent = 0; spent < kMsPerSession;
         spent += 2 * (1 + std::size(others)) * cpp.back()) {
      cpp.push_back(WarmMilliseconds(plain));
      for (size_t j = 0; j < std::size(others); ++j)
        added[j].push_back(WarmMilliseconds(others[j]) - cpp.back());
    }
  }
  std::printf("%10.2f %+8.2f %+8.2f %+8.2f  %s\n", Median(cpp) * 1e3, Median(added[0]) * 1e3,
              Median(added[1]) * 1e3, Median(added[2]) * 1e3, path);
}

}  // namespace

int main(int argc, char** argv) try {
  std::printf("%10s %8s %8s %8s\n", "C++ us", "nnfw", "TFLite C", "LiteRT C");
  for (const char* path : std::span(argv + 1, argc - 1)) Compare(path);
} catch (const std::exception& error) {
  std::fprintf(stderr, "api_bench: %s\n", error.what());
  return 1;
}
