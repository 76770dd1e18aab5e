// The model is a chain of float32 FULLY_CONNECTED layers. Each has its own weights, which move
// every value on by as many places as the layer's number, so that any misplaced
// weight shows in the result.

#include "large_model.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <numeric>

#include "base/error.h"
#include "base/machine.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "formats/model_file.h"
#include "schema/operators_generated.h"
#include "support/run.h"

namespace circlet::test {
namespace {

constexpr int32_t kWidth = 4096;
constexpr int kLayers = 36;  // The last four lie wholly past 2 GiB.
constexpr size_t kLayerBytes = sizeof(float) * kWidth * kWidth;
constexpr size_t kFirstWeights = size_t{1} << 20;  // Past the FlatBuffer.

size_t WeightsOffset(int layer) { return kFirstWeights + layer * kLayerBytes; }

std::vector<std::byte> FlatBufferOfLayers() {
  ModelFile file;
  constexpr int kCode = static_cast<int>(schema::BuiltinOperator::FULLY_CONNECTED);
  file.AddCode(kCode, kCode);
  int32_t x = file.AddTensor({.shape = {1, kWidth}});
  file.inputs = {x};
  for (int layer = 0; layer < kLayers; ++layer) {
    const auto buffer = static_cast<uint32_t>(file.buffers.size());
    file.buffers.push_back(
        schema::CreateBuffer(file.builder, 0, WeightsOffset(layer), kLayerBytes));
    const int32_t weights = file.AddTensor({.shape = {kWidth, kWidth}, .buffer = buffer});
    const int32_t y = file.AddTensor({.shape = {1, kWidth}});
    file.AddNode({{x, weights}, {y}});
    x = y;
  }
  file.outputs = {x};
  return file.Finish();
}

void WriteModel(const std::filesystem::path& path) {
  std::ofstream file(path, std::ios::binary);
  const auto write = [&](std::span<const std::byte> bytes) { file << AsText(bytes); };
  write(FlatBufferOfLayers());
  file.seekp(kFirstWeights);
  std::vector<float> weights(kWidth);
  for (int layer = 0; layer < kLayers; ++layer) {
    for (int row = 0; row < kWidth; ++row) {
      float& picked = weights[(row + layer + 1) % kWidth];
      picked = 1;
      write(std::as_bytes(std::span(weights)));
      picked = 0;
    }
  }
  file.close();
  RequireValue(file.good(), "cannot write {}", path.string());
}

struct TemporaryFile {
  ~TemporaryFile() { std::filesystem::remove(path); }
  std::filesystem::path path =
      std::filesystem::temp_directory_path() / Format("circlet-large-{}.tflite", getpid());
};

}  // namespace

void MeasureLargeModel() {
  const TemporaryFile file;
  WriteModel(file.path);
  std::vector<double> values(kWidth);
  std::iota(values.begin(), values.end(), 0);
  const Value input = F32({1, kWidth}, values);
  std::rotate(values.begin(), values.begin() + kLayers * (kLayers + 1) / 2, values.end());
  const Value expected = F32({1, kWidth}, values);

  std::optional<Model> model;
  std::optional<Session> session;
  const double loading = MillisecondsOf([&] { model = Model::Load(file.path); });
  const double compiling = MillisecondsOf([&] { session.emplace(CompiledModel(*model)); });
  std::vector<Value> outputs;
  const double running = MillisecondsOf([&] { outputs = RunSession(*session, {input}); });
  RequireValue(outputs[0] == expected, "the large model is wrong: {}",
               Difference(outputs[0], expected, 0));
  std::printf(
      "a model of %.2f GB: loaded in %.1f ms, compiled in %.1f s, right after a run of %.0f ms; "
      "at most %.2f GB resident\n",
      static_cast<double>(WeightsOffset(kLayers)) / 1e9, loading, compiling / 1e3, running,
      static_cast<double>(ProcessKibibytes("status", "VmHWM:")) * 1024 / 1e9);
}

}  // namespace circlet::test
